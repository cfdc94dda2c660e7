#include "replay/backends/settings/launcher_arguments.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/settings/requests.h"
#include "replay/os/child_process.h"
#include "replay/os/shell_words.h"

namespace commreplay {
namespace {

// The flags of mpirun, srun and numactl whose values say where and how ranks run, without dashes.
constexpr auto kPlacingFlags = std::to_array<std::string_view>({"n",
                                                                "np",
                                                                "N",
                                                                "H",
                                                                "host",
                                                                "hostfile",
                                                                "machinefile",
                                                                "rankfile",
                                                                "npernode",
                                                                "map-by",
                                                                "rank-by",
                                                                "bind-to",
                                                                "cpu-set",
                                                                "prefix",
                                                                "wdir",
                                                                "tune",
                                                                "am",
                                                                "timeout",
                                                                "mpi",
                                                                "w",
                                                                "nodelist",
                                                                "exclude",
                                                                "nodes",
                                                                "ntasks",
                                                                "ntasks-per-node",
                                                                "cpus-per-task",
                                                                "cpu-bind",
                                                                "mem",
                                                                "mem-bind",
                                                                "gpus",
                                                                "gpus-per-node",
                                                                "gpus-per-task",
                                                                "gpu-bind",
                                                                "gres",
                                                                "gres-flags",
                                                                "distribution",
                                                                "partition",
                                                                "constraint",
                                                                "time",
                                                                "jobid",
                                                                "network",
                                                                "container-image",
                                                                "container-mounts",
                                                                "container-name",
                                                                "container-workdir",
                                                                "cpunodebind",
                                                                "membind",
                                                                "physcpubind",
                                                                "interleave"});
// Those that take a list of variables, or of their names.
constexpr auto kExportingFlags = std::to_array<std::string_view>({"x", "export", "container-env"});

// Of the variable that "--mca name value" sets. Empty for any other flag.
std::string PrefixOfParameter(std::string_view flag) {
  if (flag == "mca" || flag == "gmca") return "OMPI_MCA_";
  if (flag == "prtemca") return "PRTE_MCA_";
  return flag == "pmixmca" ? "PMIX_MCA_" : "";
}

// The long form of a flag that places ranks for srun, whereas to sshpass -p gives a password.
std::string LongFlagOfSrun(const std::string& flag) {
  constexpr auto kForms =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"p", "partition"},
                                                                    {"t", "time"},
                                                                    {"C", "constraint"},
                                                                    {"c", "cpus-per-task"},
                                                                    {"G", "gpus"},
                                                                    {"m", "distribution"},
                                                                    {"x", "exclude"}});
  for (const auto& [letter, name] : kForms) {
    if (flag == letter) return std::string(name);
  }
  return flag;
}

bool IsMpirun(std::string_view program) {
  return program.starts_with("mpirun") || program.starts_with("mpiexec") || program == "{mpirun}";
}

// mpirun takes these after a single dash too. After another program, -pcorrect-horse is none.
bool IsLongFlag(std::string_view program, const std::string& name) {
  const auto is_of_words = [](char letter) { return absl::ascii_islower(letter) || letter == '-'; };
  return absl::c_linear_search(kPlacingFlags, name) || !PrefixOfParameter(name).empty() ||
         name == "oversubscribe" ||
         (IsMpirun(program) && name.find('-') != std::string::npos &&
          std::ranges::all_of(name, is_of_words));
}

// A rank count, a placeholder, or a program or file of this host.
bool IsHarmless(const std::string& word) {
  constexpr size_t kLongestNumber = 3;
  if (word.size() <= kLongestNumber && std::ranges::all_of(word, absl::ascii_isdigit)) return true;
  if (word == "{n}" || word == "{mpirun}" || word == ":") return true;
  if (word == "mpirun" || word == "mpiexec" || word == "srun") return true;
  if (word.find('/') != std::string::npos) return access(word.c_str(), F_OK) == 0;
  return FindProgram(ReadEnvironment(), word.c_str()).has_value();
}

// As opposed to a password with an equals sign in it, or a token in Base64.
bool LooksLikeAssignment(const std::string& word) {
  const std::string name = AssignedName(word);
  const bool has_one_case =
      name == absl::AsciiStrToUpper(name) || name == absl::AsciiStrToLower(name);
  const bool has_value = word.find_first_not_of('=', name.size()) != std::string::npos;
  return IsReadByLibraries(name) || (!name.empty() && has_one_case && has_value);
}

class ArgumentReader {
 public:
  std::string Shown(const std::string& word) {
    const std::string flag = std::exchange(flag_, "");
    const std::string parameter = std::exchange(parameter_, "");
    const bool is_first = std::exchange(is_first_, false);
    if (!parameter.empty()) return Variable(parameter, word).substr(parameter.size() + 1);
    if (word.starts_with('-') && !TakesSecret(flag)) return Flag(word);
    if (const std::string prefix = PrefixOfParameter(flag); !prefix.empty()) {
      parameter_ = prefix + word;
      return word;
    }
    std::string shown =
        is_first && AssignedName(word).empty() ? WithoutCredentials(word) : Value(flag, word);
    if (MayBeProgram(flag, word)) program_ = shown.substr(shown.rfind('/') + 1);
    return shown;
  }

  LauncherArguments& found() { return found_; }

 private:
  static bool TakesSecret(const std::string& flag) {
    return SuggestsSecret(absl::StrReplaceAll(flag, {{"-", "_"}}));
  }

  // The word after an unknown flag may be, since that flag may take no value.
  static bool MayBeProgram(const std::string& flag, const std::string& word) {
    return !absl::c_linear_search(kPlacingFlags, flag) &&
           !absl::c_linear_search(kExportingFlags, flag) && word != ":" &&
           !std::ranges::all_of(word, absl::ascii_isdigit);
  }

  std::string Meaning(const std::string& flag) const {
    if (program_ == "srun") return LongFlagOfSrun(flag);
    // To another program these may mean anything, as -H does to curl.
    const bool is_ambiguous = flag == "w" || flag == "H" || flag == "x";
    return is_ambiguous && !IsMpirun(program_) ? "" : flag;
  }

  std::string Flag(const std::string& word) {
    const size_t start = std::min(word.find_first_not_of('-'), word.size());
    const size_t equals = word.find('=');
    const std::string name = word.substr(start, equals - start);
    // A flag of one letter may have its value joined to it: -n8, -xA=B, -pS3cret.
    if (start == 1 && name.size() > 1 && !IsLongFlag(program_, name)) {
      return word.substr(0, 2) + Value(Meaning(name.substr(0, 1)), word.substr(2));
    }
    if (equals != std::string::npos) {
      return word.substr(0, equals + 1) + Value(name, word.substr(equals + 1));
    }
    flag_ = Meaning(name);
    return word;
  }

  // `flag` is empty for a word that follows none.
  std::string Value(const std::string& flag, const std::string& word) {
    if (TakesSecret(flag)) return Hide(word);
    // As mpirun passes on these files of settings.
    if (flag == "tune") found_.variables["OMPI_MCA_mca_base_envar_file_prefix"] = word;
    if (flag == "am") found_.variables["OMPI_MCA_mca_base_param_file_prefix"] = word;
    if (absl::c_linear_search(kPlacingFlags, flag) && word.find(' ') == std::string::npos)
      return WithoutCredentials(word);
    if (absl::c_linear_search(kExportingFlags, flag)) return flag == "x" ? Entry(word) : List(word);
    if (LooksLikeAssignment(word)) return Entry(word);
    return IsHarmless(word) ? word : Hide(word);
  }

  // A name, or a NAME=VALUE.
  std::string Entry(const std::string& entry) {
    const std::string name = AssignedName(entry);
    if (!name.empty()) return Variable(name, entry.substr(name.size() + 1));
    return AssignedName(entry + "=").empty() ? Hide(entry) : entry;
  }

  // What follows a value and is no assignment may be more of that value.
  std::string List(const std::string& list) {
    std::vector<std::string> entries;
    for (const absl::string_view piece : absl::StrSplit(list, ',')) {
      const std::string entry(piece);
      if (!entries.empty() && !AssignedName(entries.back()).empty() &&
          AssignedName(entry).empty()) {
        entries.back() += "," + entry;
      } else {
        entries.push_back(entry);
      }
    }
    for (std::string& entry : entries) entry = Entry(entry);
    return fmt::format("{}", fmt::join(entries, ","));
  }

  std::string Variable(const std::string& name, const std::string& value) {
    found_.variables[name] = value;
    // It may be a whole script, as in sh -c 'NCCL_DEBUG=INFO program arguments'.
    if (value.find(' ') != std::string::npos) return name + "=" + Hide(value);
    return ShownAssignment(name, value);
  }

  std::string Hide(const std::string& word) {
    found_.hidden.push_back(word);
    // A script may set a token, and echo it.
    for (const absl::string_view piece : absl::StrSplit(word, absl::ByAnyChar(" \t\n;&"))) {
      const std::string name = AssignedName(std::string(piece));
      if (!SuggestsSecret(name)) continue;
      found_.hidden.push_back(
          absl::StrReplaceAll(piece.substr(name.size() + 1), {{"\"", ""}, {"'", ""}}));
    }
    return std::string(kHidden);
  }

  LauncherArguments found_;
  bool is_first_ = true;
  // The one whose flags are being read, without its folder.
  std::string program_;
  // Of the word before, if it may take this one as its value.
  std::string flag_;
  std::string parameter_;
};

std::string AsOneWord(const std::string& word) {
  const bool is_plain = !word.empty() && word.find_first_of(" \t\r\n'\"\\") == std::string::npos;
  return is_plain ? word : QuotedForShell(word);
}

}  // namespace

void LauncherArguments::AddTo(Redactor& redactor) const {
  for (const auto& [name, value] : variables) redactor.AddVariable(name, value);
  for (const std::string& word : hidden) redactor.AddWord(word);
}

LauncherArguments ReadLauncherArguments(std::span<const std::string> words) {
  ArgumentReader reader;
  std::vector<std::string> shown;
  for (const std::string& word : words) shown.push_back(AsOneWord(reader.Shown(word)));
  reader.found().shown = fmt::format("{}", fmt::join(shown, " "));
  return std::move(reader.found());
}

LauncherArguments ReadLauncherArguments(const std::string& launcher) {
  const absl::StatusOr<std::vector<std::string>> words = SplitWords(launcher);
  if (!words.ok()) return {.shown = std::string(kHidden), .hidden = {launcher}};
  LauncherArguments arguments = ReadLauncherArguments(*words);
  if (CheckNothingIsHidden(arguments.shown).ok()) arguments.shown = launcher;
  return arguments;
}

bool IsVariableName(std::string_view name) {
  const auto is_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_word);
}

std::string AssignedName(std::string_view word) {
  const size_t equals = word.find('=');
  const std::string_view name = word.substr(0, equals);
  return equals != std::string_view::npos && IsVariableName(name) ? std::string(name) : "";
}

std::string ShownAssignment(const std::string& name, const std::string& value) {
  const std::string shown = ShownValue(name, value);
  if (shown == value) return name + "=" + value;
  return name + "=" + absl::StrReplaceAll(shown, {{Fingerprint(value), std::string(kHidden)}});
}

}  // namespace commreplay
