#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/str_split.h"
#include "replay/experiment/launch.h"
#include "replay/launch/launcher.h"
#include "replay/launch/torchrun.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "replay/os/out_of_memory.h"
#include "replay/os/signals.h"
#include "replay/report/text/layout.h"
#include "replay/result/document.h"
#include "tools/commreplay/catalogue.h"
#include "tools/commreplay/command.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/samples.h"
#include "tools/commreplay/shell_help.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Of a flag's spellings, such as "-b,--b,--minbytes", the one on the command line.
std::string SpellingUsed(const std::string& spellings, std::span<char* const> arguments) {
  const std::vector<std::string> each = absl::StrSplit(spellings, ',');
  for (const std::string_view argument : arguments) {
    const auto found = std::ranges::find(each, argument.substr(0, argument.find('=')));
    if (found != each.end()) return *found;
  }
  return each.front();
}

class ParserFlags : public Flags {
 public:
  ParserFlags(CLI::App& app, std::span<char* const> arguments) : app_(app), arguments_(arguments) {}

  void Operands(const std::string& name, std::vector<std::string>& values,
                const std::string& help) override {
    // A callback, because the parser would read a path in brackets as a list.
    const auto take = [&values](const CLI::results_t& texts) {
      values.clear();
      for (const std::string& text : texts) {
        const absl::StatusOr<std::string> path = PathOfOperand(text);
        if (!path.ok()) throw CLI::ValidationError(Printable(text), Message(path.status()));
        values.push_back(*path);
      }
      return true;
    };
    app_.add_option(name, take, help)->expected(1, -1)->allow_extra_args()->required();
  }

  void Switch(const std::string& name, bool& value, const std::string& help) override {
    app_.add_flag_callback(name, [&value] { value = true; }, help);
  }

  void Value(const std::string& name, const std::string& placeholder, ValueParser parse,
             const std::string& help) override {
    const auto parse_each = [name, arguments = arguments_,
                             parse = std::move(parse)](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        const absl::Status status = parse(text);
        if (status.ok()) continue;
        const std::string flag = SpellingUsed(name, arguments);
        throw CLI::ValidationError(flag + " " + WithoutSecrets(flag, text), Message(status));
      }
      return true;
    };
    app_.add_option(name, parse_each, help)
        ->type_name(placeholder)
        ->group(help.empty() ? "" : app_.option_defaults()->get_group())
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

 private:
  CLI::App& app_;
  std::span<char* const> arguments_;
};

absl::StatusOr<ExitStatus> Run(Command& command, const CommonFlags& common) {
  if (common.quiet && common.verbose)
    return InputError("--quiet and --verbose contradict each other");
  CR_RETURN_IF_ERROR(CheckTorchrunNodes());
  if (common.quiet) SetVerbosity(Verbosity::kQuiet);
  if (common.verbose) SetVerbosity(Verbosity::kVerbose);
  UseColour(!common.json && WantsColour(STDOUT_FILENO));
  SurviveClosedPipes();
  if (common.json && !IsLaterRank())
    SetOutOfMemoryDocument(ErrorDocument(WithMemoryLimit(OutOfMemory())));
  const InterruptionNotice notice("", common.json ? ErrorDocument : nullptr);
  absl::StatusOr<ExitStatus> outcome = command.Run(common.json);
  TellDetail("done");
  return outcome;
}

absl::StatusOr<ExitStatus> ParseAndRun(int argc, char** argv, CommonFlags& common) {
  const std::vector<std::unique_ptr<Command>> commands = AllCommands();
  CLI::App app(kProgramSummary, "commreplay");
  app.footer(
      "Example: commreplay replay traces/\nEach command has its own --help. With the wheel, these "
      "record a job and replay it:\n  torchrun ... -m commreplay.capture -o traces train.py ARGS\n"
      "  torchrun ... -m commreplay replay traces/");
  app.set_version_flag("--version", "commreplay " + ProgramVersion());
  app.require_subcommand(0, 1);
  // Options that a file could set may not be called both -i and --i, as two of bench's are.
  app.option_defaults()->configurable(false);
  Command* chosen = nullptr;
  for (const std::unique_ptr<Command>& command : commands) {
    const Command::Help help = command->Describe();
    CLI::App& parser = *app.add_subcommand(help.name, help.summary);
    parser.footer("Example: " + help.example);
    parser.preparse_callback([&chosen, &command](size_t) { chosen = command.get(); });
    ParserFlags flags(parser, {argv, argv + argc});
    command->Declare(flags);
    common.Declare(flags);
  }
  try {
    if (argc > 1 && argv[1] == std::string_view("help")) {
      app.parse(argc > 2 ? std::string(argv[2]) + " --help" : "--help");
    }
    app.parse(argc, argv);
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitStatus::kDone;
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    common.json = std::ranges::count(arguments, "--json") > 0;
    // A bad value is about a flag that was understood.
    const auto correction =
        error.get_name() == "ValidationError" ? std::nullopt : SuggestCorrection(arguments);
    if (correction) return InputError("{}; {}", error.what(), *correction);
    return InputError("{}; see commreplay {}--help", error.what(),
                      chosen != nullptr ? chosen->Describe().name + " " : "");
  }
  if (chosen != nullptr) return Run(*chosen, common);
  fmt::print(stderr, "{}", app.help());
  return ExitStatus::kBadInput;
}

ExitStatus Main(int argc, char** argv) {
  CommonFlags common;
  ExitStatus done = ExitStatus::kDone;
  absl::Status status = CatchingExceptions([&] {
    CR_ASSIGN_OR_RETURN(done, ParseAndRun(argc, argv, common));
    return absl::OkStatus();
  });
  if (status.ok()) return done;
  Redactor redactor;
  AddSecretsOfCommand(std::vector<std::string>(argv, argv + argc), redactor);
  status = WithMemoryLimit(Reworded(status, redactor.Redacted(Message(status))));
  WriteAll(
      STDERR_FILENO,
      ErrorLines(status, WantsColour(STDERR_FILENO) ? Painted(Style::kBad, "error:") : "error:"));
  if (common.json) Print(ErrorDocument(status)).IgnoreError();
  return static_cast<ExitStatus>(ExitStatusFor(status));
}

// The ways in which this program is run by its build, by mpirun and by the Python package.
std::optional<absl::Status> RunInternal(const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  const std::string& first = words.front();
  if (first == "--internal-man-page") return Print(ManPage());
  if (first == "--internal-completion") return Print(BashCompletion());
  if (first == kRemoteShellArgument) return ActAsRemoteShell(words);
  if (first == kDaemonArgument && words.size() == 3) return BecomeDaemon(words[1], words[2]);
  if (first != kInstallationArgument) return std::nullopt;
  const absl::StatusOr<std::string> installation = DescribeInstallation();
  return installation.ok() ? Print(*installation) : installation.status();
}

}  // namespace

std::string ErrorDocument(const absl::Status& error) {
  return WriteDocument("error", {}, [&](Codec& json) {
    json.Derived("error", Message(error));
    json.Derived("code", std::string(Name(CodeOf(error))));
  });
}

}  // namespace commreplay

int main(int argc, char** argv) {
  commreplay::PrepareForOutOfMemory();
  if (argc == 3 && argv[1] == std::string_view(commreplay::kWorkerArgument)) {
    return commreplay::WorkerMain(argv[2]);
  }
  if (const std::optional<absl::Status> outcome =
          commreplay::RunInternal({argv + 1, argv + argc})) {
    if (outcome->ok()) return 0;
    commreplay::WriteAll(STDERR_FILENO, commreplay::ErrorLines(*outcome));
    return commreplay::ExitStatusFor(*outcome);
  }
  commreplay::EndWithTorchrunWorker();
  return static_cast<int>(commreplay::Main(argc, argv));
}
