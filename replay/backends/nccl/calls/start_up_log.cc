#include "replay/backends/nccl/calls/start_up_log.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "replay/backends/nccl/settings/nccl_conf.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

constexpr const char* kLevel = "NCCL_DEBUG";
constexpr const char* kSubsystems = "NCCL_DEBUG_SUBSYS";
constexpr const char* kFile = "NCCL_DEBUG_FILE";
constexpr const char* kDefaultSubsystems = "INIT,BOOTSTRAP,ENV";

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void SetVariable(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), /*overwrite=*/1) : unsetenv(name.c_str());
}

// NCCL fills unset variables from its nccl.conf files, but only once, and at that time the
// diversion's would stand in the way.
void TakeLogVariablesFromFiles(NcclRelease release) {
  RequestedVariables variables;
  for (const char* name : {"HOME", "NCCL_CONF_FILE"}) {
    if (const std::optional<std::string> value = Variable(name)) variables.values[name] = *value;
  }
  for (const SettingsFile& file : ReadNcclConfFiles(variables, release)) {
    for (const Setting& setting : ParseNcclConf(file, release).settings) {
      if (setting.name != kLevel && setting.name != kSubsystems && setting.name != kFile) continue;
      setenv(setting.name.c_str(), setting.requested.c_str(), /*overwrite=*/0);
    }
  }
}

// As NCCL expands NCCL_DEBUG_FILE.
std::string Expand(const std::string& pattern) {
  const std::string host = HostName();
  return absl::StrReplaceAll(
      pattern,
      {{"%%", "%"}, {"%h", host.substr(0, host.find('.'))}, {"%p", std::to_string(getpid())}});
}

}  // namespace

bool StartUpLog::Wishes::Logs(const std::string& subsystem) const {
  if (!Verbose()) return false;
  const std::string list = absl::AsciiStrToUpper(subsystems.value_or(kDefaultSubsystems));
  const bool inverted = list.starts_with('^');
  const std::string words = "," + list.substr(inverted ? 1 : 0) + ",";
  const bool named = words.find("," + subsystem + ",") != std::string::npos ||
                     words.find(",ALL,") != std::string::npos;
  return named != inverted;
}

void StartUpLog::Begin(Notes& notes) {
  const std::lock_guard lock(mutex_);
  TakeLogVariablesFromFiles(nccl_.release);
  wishes_ = {absl::AsciiStrToUpper(Variable(kLevel).value_or("")), Variable(kSubsystems),
             Variable(kFile).value_or("")};
  if (wishes_.Logs("COLL") || wishes_.Logs("TUNING")) {
    AddNote(
        notes, NoteCode::kLoggingWhileTimed,
        fmt::format("NCCL_DEBUG_SUBSYS={} can make {} log every call, also in the timed iterations",
                    *wishes_.subsystems, nccl_.name));
  }
  // A reset opens the user's file anew, which empties it.
  const bool can_hand_back = reset_ && wishes_.file.empty();
  const bool keeps_a_log = wishes_.Verbose() || wishes_.level == "WARN";
  if (keeps_a_log && !can_hand_back) {
    LeaveAlone(notes);
  } else if (!Divert()) {
    AddNote(notes, NoteCode::kChoicesUnknown,
            fmt::format("what {} chose is unknown, because its log cannot be read without /proc",
                        nccl_.name));
  } else if (!tells_choices_) {
    AddNote(
        notes, NoteCode::kChoicesUnknown,
        fmt::format("algorithms and protocols are unknown, because {} {} {}; {} and later can tell",
                    nccl_.name, nccl_.release.Text(),
                    nccl_.release >= nccl_since::kLoggedChoices
                        ? "would go on logging them in the timed iterations"
                        : "does not log them",
                    nccl_since::kLogReset.Text()));
  }
}

bool StartUpLog::Divert() {
  const int descriptor = memfd_create("nccl-log", MFD_CLOEXEC);
  const std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  file_.open(path);
  if (!file_.is_open()) {
    if (descriptor >= 0) close(descriptor);
    return false;
  }
  diversion_ = descriptor;
  tells_choices_ = reset_ != nullptr;
  // Without a reset these stay on, which is harmless: they log nothing once all is connected.
  std::string subsystems = "INIT,ENV";
  if (tells_choices_) subsystems += ",TUNING";
  if (wishes_.Verbose()) {
    const std::string wished = wishes_.subsystems.value_or(kDefaultSubsystems);
    subsystems = wished.starts_with('^') ? "ALL" : subsystems + "," + wished;
  }
  for (const char* name : {kLevel, kSubsystems, kFile}) saved_[name] = Variable(name);
  SetVariable(kLevel, wishes_.Verbose() ? wishes_.level : "INFO");
  SetVariable(kSubsystems, subsystems);
  SetVariable(kFile, path);
  if (reset_) reset_();
  return true;
}

void StartUpLog::LeaveAlone(Notes& notes) {
  // Without %p the ranks write over each other.
  const bool readable = wishes_.file.find("%p") != std::string::npos;
  if (readable) path_ = Expand(wishes_.file);
  tells_choices_ =
      readable && wishes_.Logs("TUNING") && nccl_.release >= nccl_since::kLoggedChoices;
  if (tells_choices_) return;
  AddNote(notes, NoteCode::kChoicesUnknown,
          fmt::format("algorithms and protocols are unknown, because the log that NCCL_DEBUG asks "
                      "for is left as it is; to learn them, {}",
                      reset_ ? "unset NCCL_DEBUG_FILE"
                             : fmt::format("use {} {} or later", nccl_.name,
                                           nccl_since::kLogReset.Text())));
}

void StartUpLog::End() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  path_.clear();
  file_.close();
  if (!diversion_) return;
  for (const auto& [name, value] : saved_) SetVariable(name, value);
  if (reset_) {
    // Before 2.27, a reset keeps the old subsystems unless it is given new ones.
    if (!saved_[kSubsystems]) SetVariable(kSubsystems, kDefaultSubsystems);
    reset_();
    SetVariable(kSubsystems, saved_[kSubsystems]);
  }
  close(*std::exchange(diversion_, std::nullopt));
}

void StartUpLog::ReadNewLines() {
  std::error_code error;
  if (!file_.is_open() && std::filesystem::is_regular_file(path_, error)) file_.open(path_);
  if (!file_.is_open()) return;
  file_.clear();
  for (std::string piece; std::getline(file_, piece);) {
    unfinished_line_ += piece;
    if (file_.eof()) break;
    const std::string line = std::exchange(unfinished_line_, "");
    ReadLogLine(line, facts_);
    const bool wished = wishes_.Verbose() ||
                        (wishes_.level == "WARN" && line.find("NCCL WARN ") != std::string::npos) ||
                        (wishes_.Any() && line.find("CCL version") != std::string::npos);
    if (!diversion_ || !wished) continue;
    std::puts(line.c_str());
    std::fflush(stdout);
  }
}

void StartUpLog::Poll() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
}

std::vector<AlgorithmChoice> StartUpLog::TakeChoices() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  return std::exchange(facts_.choices, {});
}

LogFacts StartUpLog::Facts() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  return facts_;
}

}  // namespace commreplay
