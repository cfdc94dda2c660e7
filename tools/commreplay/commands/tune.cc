#include <cstdio>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/backends/registry/registry.h"
#include "replay/backends/settings/requests.h"
#include "replay/experiment/tune/average.h"
#include "replay/experiment/tune/space.h"
#include "replay/experiment/tune/tune.h"
#include "replay/os/failure.h"
#include "replay/plan/compute_overlap.h"
#include "replay/report/html/pages.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tools/commreplay/flags/experiment_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

constexpr int32_t kMostRepeats = 200;

bool IsOurs(const fs::path& path) {
  const std::optional<SettingsFile> file = ReadSettingsFile(path.string());
  return file && file->text.starts_with(kSignature);
}

// A user's own nccl.conf may lie in the folder.
absl::Status CheckNothingIsInTheWay(const fs::path& folder) {
  for (const std::string_view name : kSettingsFileNames) {
    if (std::error_code error; fs::exists(folder / name, error) && !IsOurs(folder / name)) {
      return InputError(
          "{} is not from tune, which may write a file of that name; move it, or "
          "name another folder with -o",
          Printable((folder / name).string()));
    }
  }
  return absl::OkStatus();
}

// A launch of the default, which shows which libraries run the job, and on which hosts.
absl::StatusOr<Trial> Survey(Trials& trials) {
  const Variant variant = {.name = kDefaultVariant};
  CR_ASSIGN_OR_RETURN(std::vector<Trial> first,
                      trials.Run({.stage = "survey", .learns_choices = true}, {&variant, 1}));
  return std::move(first.front());
}

absl::StatusOr<ExitStatus> GiveUp(const Trial& survey, bool json) {
  absl::Status error = RunError(
      "the job fails with the default settings, so there is nothing to tune: {}", survey.error);
  if (!survey.wrong_data) return error;
  std::fputs(ErrorLines(error).c_str(), stderr);
  if (json) CR_RETURN_IF_ERROR(Print(ErrorDocument(error)));
  return ExitStatus::kVerdictFailed;
}

bool SelectsAlgorithms(const std::vector<Factor>& factors) {
  for (const Factor& factor : factors) {
    for (const Level& level : factor.levels) {
      if (level.variables.contains("NCCL_ALGO") || level.variables.contains("NCCL_PROTO"))
        return true;
    }
  }
  return false;
}

class TuneCommand : public Command {
 public:
  Help Describe() const override {
    return {"tune", "Find the library settings that give the shortest step",
            "commreplay tune traces/ --vary NCCL_MAX_CTAS=8,16 --vary NCCL_PROTO=Simple,LL"};
  }

  void Declare(Flags& flags) override {
    flags.Value(
        "--vary", "NAME=A,B,C",
        [this](const std::string& text) {
          has_vary_ = true;
          return AddVariedSetting(text, given_);
        },
        "Try these values of a variable, or of register; \\, is a comma; may be repeated");
    flags.Value(
        "--space", "FILE",
        [this](const std::string& path) {
          space_files_.push_back(path);
          return absl::OkStatus();
        },
        "The same from TOML. Without either, the space suits the trace and the library");
    flags.Switch("--dry-run", dry_run_,
                 "Only list the space; the default space takes one launch to learn");
    flags.Value("--rules", "WHETHER", NamedValue(rules_, {{"on", true}, {"off", false}}),
                "Seek rules for the tuner plugin: on (default without --vary or --space) or off");
    SearchOptions& search = options_.search;
    flags.Value("--search", "HOW",
                NamedValue(search.method,
                           {{"budgeted", SearchMethod::kBudgeted}, {"grid", SearchMethod::kGrid}}),
                "budgeted (default) drops poor candidates early; grid tries every point");
    flags.Value("--max-trials", "N", CountValue(search.max_trials, 2, kMostSearchTrials),
                "Of a budgeted search of variables (default: by the space's size)");
    flags.Value("--repeats", "N", CountValue(repeats_, 1, kMostRepeats),
                fmt::format("Trials of each point of a grid (default {})", search.repeats));
    ConfirmOptions& confirm = options_.confirm;
    flags.Value(
        "--threshold", "PERCENT", PercentValue(confirm.rule.threshold),
        fmt::format("The least gain that counts (default {:g})", 100 * confirm.rule.threshold));
    flags.Value(
        "--confirm-rounds", "N",
        CountValue(confirm.most_rounds, FewestRoundsFor(confirm.rule.error_rate), kMostRepeats),
        fmt::format("The most rounds of the winner against the default (default {})",
                    confirm.most_rounds));
    experiment_.Declare(flags);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    CR_RETURN_IF_ERROR(ReadArguments());
    CR_RETURN_IF_ERROR(experiment_.Prepare());
    if (dry_run_ && !given_.empty()) return List(Expected(), json);
    CR_ASSIGN_OR_RETURN(Notes notes, Vet());
    CR_ASSIGN_OR_RETURN(const std::unique_ptr<Trials> trials,
                        experiment_.Start(DefinitionOf(given_, options_.search)));
    CR_ASSIGN_OR_RETURN(const Trial survey, Survey(*trials));
    if (!survey.measurement) return GiveUp(survey, json);
    const Measurement& first = *survey.measurement;
    AddNotesOfLaunches({&first, 1}, notes);
    TuningTarget target = LearnTarget(experiment_.plan(), experiment_.run_options(), first);
    if (given_.empty()) CR_RETURN_IF_ERROR(CheckHasDefaultSpace(first.backend));
    Adapt(target, first, notes);
    if (dry_run_) return List(target, json);

    Space space = MakeSpace(given_, target);
    if (!given_.empty()) CR_RETURN_IF_ERROR(CheckSomethingToTry(space));
    const ResultFlags& result = experiment_.result();
    const absl::Cleanup remove_unproven_rules = [this] {
      std::error_code absent;
      for (const fs::path& path : unproven_rules_) fs::remove(path, absent);
    };
    CR_ASSIGN_OR_RETURN(Tuning tuning, Tune(space, target, options_, *trials));
    AddNotes(tuning.notes, notes);
    CR_RETURN_IF_ERROR(WriteSettings(tuning));
    const ExitStatus status = !tuning.wrong_data.empty() ? ExitStatus::kVerdictFailed
                              : tuning.no_answer.empty() ? ExitStatus::kDone
                                                         : ExitStatus::kRunFailed;
    const std::string text = FormatTuning(tuning, result.detail());
    CR_RETURN_IF_ERROR(result.Deliver(std::move(tuning), text, json));
    return status;
  }

 private:
  absl::Status ReadArguments() {
    for (const std::string& path : space_files_) CR_RETURN_IF_ERROR(AddSpaceFile(path, given_));
    if (given_.empty() && (has_vary_ || !space_files_.empty())) {
      return InputError("the space holds only the default; give other values");
    }
    SearchOptions& search = options_.search;
    const bool grid = search.method == SearchMethod::kGrid;
    if (grid && search.max_trials) {
      return InputError("a grid tries every point; leave out --max-trials, or --search grid");
    }
    if (!grid && repeats_) return InputError("--repeats is for a grid; add --search grid");
    search.repeats = repeats_.value_or(search.repeats);
    return CheckSize(given_, search);
  }

  TuningTarget Expected() const {
    return ExpectTarget(experiment_.plan(), experiment_.run_options(), experiment_.variables());
  }

  absl::StatusOr<ExitStatus> List(const TuningTarget& target, bool json) const {
    Space space = MakeSpace(given_, target);
    CR_RETURN_IF_ERROR(CheckSize(space.design().factors, options_.search));
    const TuningPlan planned = PlanTuning(space, target, options_);
    CR_RETURN_IF_ERROR(Print(json ? EncodeDocument(planned)
                                  : FormatSpace(planned, experiment_.result().detail())));
    return ExitStatus::kDone;
  }

  // Refuses what can be refused without a trial.
  absl::StatusOr<Notes> Vet() const {
    if (!given_.empty()) {
      Space space = MakeSpace(given_, Expected());
      CR_RETURN_IF_ERROR(CheckSomethingToTry(space));
    } else if (const BackendChoice asked = experiment_.run_options().backend;
               asked != BackendChoice::kAuto) {
      CR_RETURN_IF_ERROR(CheckHasDefaultSpace(TypeOf(asked).traits().name));
    }
    if (const std::string& folder = experiment_.result().requested(); !folder.empty()) {
      CR_RETURN_IF_ERROR(CheckNothingIsInTheWay(folder));
    }
    const Variant variant = {.name = kDefaultVariant};
    return experiment_.Vet({&variant, 1});
  }

  // Fits the options to the job and its library, which `first` has shown.
  void Adapt(TuningTarget& target, const Measurement& first, Notes& notes) {
    if (!target.nccl_kinds) return;
    const JobPlan& plan = experiment_.plan();
    options_.tries_jointly = given_.empty() && !options_.search.max_trials &&
                             options_.search.method == SearchMethod::kBudgeted;
    options_.loads_gaps = !experiment_.has_gaps() && CallsOverlapCompute(plan);
    options_.pace = plan.pace;
    if (HasAssumedSumOnGpus(experiment_.job())) options_.job_with_assumed_sums = &experiment_.job();

    const bool wanted = rules_.value_or(given_.empty() || SelectsAlgorithms(given_));
    const fs::path plugin = FindTunerPlugin();
    target.allows_rules = wanted && !plugin.empty();
    if (!wanted) return;
    // A barrier is a collective too, but has no size for a rule.
    const std::set<CollectiveShape> shapes = ShapesOf(first);
    const bool takes_plugin = TakesTunerPlugin(target) && !shapes.empty();
    if (takes_plugin && !plugin.empty()) {
      options_.explore = {
          .plugin = plugin,
          .shapes = shapes,
          .limits = {Fp8Reductions(plan), HasNote(first.notes, NoteCode::kSettingUnsafe) ||
                                              !ReasonAgainstNvlsTree(target).empty()},
          .gaps_are_loads = options_.loads_gaps || target.gpu.gap_work == GapWork::kLoad};
      options_.store_rules = std::bind_front(&TuneCommand::StoreRules, this);
    } else if (takes_plugin || rules_) {
      AddNote(notes, NoteCode::kTunerRulesUntried,
              fmt::format("No rules for the tuner plugin were tried, as {}.",
                          takes_plugin ? "the plugin is not in the lib folder beside bin"
                                       : "they need collectives on NCCL 2.22 or later"));
    }
  }

  // Jobs may be reading the rules that won an earlier run, so each set has a name of its own.
  absl::StatusOr<fs::path> StoreRules(const std::string& digest, const std::string& text) {
    std::error_code error;
    const fs::path name = fmt::format("tuner-rules-{}.csv", digest);
    const fs::path path =
        fs::absolute(experiment_.result().folder() / name, error).lexically_normal();
    if (!fs::exists(path, error)) {
      unproven_rules_.push_back(path);
      CR_RETURN_IF_ERROR(WriteFileAtomically(path, text));
    } else if (ReadSettingsFile(path.string()).value_or(SettingsFile()).text != text) {
      return InputError(
          "{} has changed since tune wrote it; give your version another name, and run the command "
          "again",
          Printable(path.string()));
    }
    return path;
  }

  absl::Status WriteSettings(const Tuning& tuning) {
    const fs::path& folder = experiment_.result().folder();
    if (tuning.settings) {
      for (const auto& [name, value] : tuning.settings->variant.variables)
        std::erase(unproven_rules_, fs::path(value));
    }
    for (const TunedFile& file : tuning.files) {
      CR_RETURN_IF_ERROR(WriteFileAtomically(folder / file.name, file.text));
    }
    // An earlier run's advice must not pass for this one's.
    for (const std::string_view name : kSettingsFileNames) {
      if (std::ranges::count(tuning.files, name, &TunedFile::name) > 0) continue;
      if (std::error_code absent; IsOurs(folder / name)) fs::remove(folder / name, absent);
    }
    return absl::OkStatus();
  }

  std::vector<Factor> given_;
  std::vector<std::string> space_files_;
  bool has_vary_ = false;
  bool dry_run_ = false;
  std::optional<bool> rules_;
  std::optional<int32_t> repeats_;
  std::vector<fs::path> unproven_rules_;
  TuneOptions options_;
  ExperimentFlags experiment_;
};

}  // namespace

std::unique_ptr<Command> NewTuneCommand() { return std::make_unique<TuneCommand>(); }

}  // namespace commreplay
