#include "replay/backends/nccl/calls/start_up_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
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
// Shorter than a rank lives on after a fault, so that its last lines come out.
constexpr std::chrono::milliseconds kRelayPeriod(100);

std::optional<std::string> Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void SetVariable(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), /*overwrite=*/1) : unsetenv(name.c_str());
}

// NCCL fills unset variables from its nccl.conf files, but only once, and at that time the
// diversion's would stand in the way.
void TakeLogVariablesFromFiles(NcclRelease release, GpuVendor vendor) {
  RequestedVariables variables;
  for (const char* name : {"HOME", "NCCL_CONF_FILE"}) {
    if (const std::optional<std::string> value = Variable(name)) variables.values[name] = *value;
  }
  for (const SettingsFile& file : ReadNcclConfFiles(variables, release, vendor)) {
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

// Without %p the ranks write over each other. If NCCL cannot make the file, it prints the lines.
bool IsRanksOwnFile(const std::string& pattern) {
  return pattern.find("%p") != std::string::npos &&
         std::ofstream(Expand(pattern), std::ios::app).is_open();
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

bool StartUpLog::Wishes::Wants(std::string_view line) const {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  return Verbose() ||
         (Warns() && !WarningIn(line).empty() && (level == "ATTN" || !has("NCCL ATTN "))) ||
         (Any() && has("CCL version")) || has("NCCL DIAG ");
}

void StartUpLog::Begin(bool needs_choices, Notes& notes) {
  const std::lock_guard lock(mutex_);
  TakeLogVariablesFromFiles(nccl_.release, nccl_.vendor());
  wishes_ = {absl::AsciiStrToUpper(Variable(kLevel).value_or("")), Variable(kSubsystems),
             Variable(kFile).value_or("")};
  if (wishes_.Logs("COLL") || wishes_.Logs("TUNING")) {
    AddNote(
        notes, NoteCode::kLoggingWhileTimed,
        fmt::format("NCCL_DEBUG_SUBSYS={} can make {} log every call, also in the timed iterations",
                    *wishes_.subsystems, nccl_.name));
  }
  can_hand_back_ = reset_ && (wishes_.file.empty() || !wishes_.Warns());
  const bool logs_enough = wishes_.Logs("INIT") && (wishes_.Logs("TUNING") || !needs_choices);
  if (logs_enough && IsRanksOwnFile(wishes_.file)) {
    path_ = Expand(wishes_.file);
  } else if (!Divert(can_hand_back_ || needs_choices)) {
    AddNote(notes, NoteCode::kChoicesUnknown,
            fmt::format("what {} chose is unknown, because its log cannot be read without /proc",
                        nccl_.name));
    return;
  }
  tells_transports_ = true;
  tells_choices_ = can_hand_back_ || ((needs_choices || wishes_.Logs("TUNING")) &&
                                      nccl_.release >= nccl_since::kLoggedChoices);
  if (!tells_choices_) NoteUnknownChoices(notes);
}

void StartUpLog::NoteUnknownChoices(Notes& notes) const {
  const char* const going_on = "would go on logging them in the timed iterations";
  const std::string why =
      reset_ ? fmt::format("{} {}; to learn them, unset NCCL_DEBUG_FILE", nccl_.name, going_on)
             : fmt::format(
                   "{} {} {}; {} and later can tell", nccl_.name, nccl_.release.Text(),
                   nccl_.release >= nccl_since::kLoggedChoices ? going_on : "does not log them",
                   nccl_since::kLogReset.Text());
  AddNote(notes, NoteCode::kChoicesUnknown, "algorithms and protocols are unknown, because " + why);
}

bool StartUpLog::Divert(bool with_choices) {
  const int descriptor = memfd_create("nccl-log", MFD_CLOEXEC);
  const std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  file_.open(path);
  if (!file_.is_open()) {
    if (descriptor >= 0) close(descriptor);
    return false;
  }
  diversion_ = descriptor;
  crash_log_.emplace(descriptor, wishes_.Verbose());
  if (wishes_.Warns() && !wishes_.file.empty()) wished_file_.open(Expand(wishes_.file));
  // Without a reset these stay on. INIT and ENV log nothing once all is connected. TUNING logs each
  // call, so there it is on only where the choices must be proven.
  std::string subsystems = "INIT,ENV";
  if (with_choices) subsystems += ",TUNING";
  if (wishes_.Verbose()) {
    const std::string wished = wishes_.subsystems.value_or(kDefaultSubsystems);
    const char* const inverse = with_choices ? "ALL" : wished.c_str();
    subsystems = wished.starts_with('^') ? inverse : subsystems + "," + wished;
  }
  for (const char* name : {kLevel, kSubsystems, kFile}) saved_[name] = Variable(name);
  SetVariable(kLevel, wishes_.Verbose() ? wishes_.level : "INFO");
  SetVariable(kSubsystems, subsystems);
  SetVariable(kFile, path);
  if (reset_) reset_();
  return true;
}

void StartUpLog::End() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  ended_ = true;
  seen_lines_ = {};
  path_.clear();
  for (const auto& [name, value] : saved_) SetVariable(name, value);
  if (diversion_ && !can_hand_back_ && wishes_.Warns()) {
    relay_ = std::jthread([this](const std::stop_token& stop) {
      for (bool last = false; !last; Poll()) {
        std::this_thread::sleep_for(kRelayPeriod);
        last = stop.stop_requested();
      }
    });
    return;
  }
  file_.close();
  if (!diversion_) return;
  if (reset_) {
    // Before 2.27, a reset keeps the old subsystems unless it is given new ones.
    if (!saved_[kSubsystems]) SetVariable(kSubsystems, kDefaultSubsystems);
    reset_();
    SetVariable(kSubsystems, saved_[kSubsystems]);
  }
  crash_log_.reset();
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
    passing_on_ = wishes_.Wants(line) || (passing_on_ && ContinuesMessage(line));
    if (diversion_ && passing_on_) PassOn(line);
    if (ended_) continue;
    ReadLogLine(line, facts_);
    if (const size_t at = line.find("NCCL INFO "); at != std::string::npos)
      seen_lines_.insert(std::hash<std::string>()(line.substr(at)));
  }
  if (!diversion_ || !ended_) return;
  // Or a long run that logs every call would fill the memory.
  file_.clear();
  fallocate(*diversion_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, file_.tellg());
}

void StartUpLog::PassOn(const std::string& line) {
  (wished_file_.is_open() ? wished_file_ : std::cout) << line + '\n' << std::flush;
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

LoggedCommunicator StartUpLog::TakeCommunicator() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  return std::exchange(facts_.communicator, {});
}

int64_t StartUpLog::Progress() {
  const std::lock_guard lock(mutex_);
  return std::ssize(seen_lines_);
}

LogFacts StartUpLog::Facts() {
  const std::lock_guard lock(mutex_);
  ReadNewLines();
  return facts_;
}

}  // namespace commreplay
