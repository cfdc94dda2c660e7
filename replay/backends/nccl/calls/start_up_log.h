#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_

#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "replay/backends/nccl/calls/crash_log.h"
#include "replay/backends/nccl/calls/log_lines.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// NCCL's log while communicators are made and rehearsed. It is diverted to a file in memory, and
// what the user asked to see is passed on. It is handed back before any iteration if it can be, and
// otherwise a thread goes on passing it on. A log whose own file says enough is left alone, and
// read there. Any thread may call.
class StartUpLog {
 public:
  // `reset` makes the library read its NCCL_DEBUG variables anew. It is empty if it cannot.
  StartUpLog(NcclFeatures nccl, std::function<void()> reset)
      : nccl_(std::move(nccl)), reset_(std::move(reset)) {}

  // Comes before the library first logs. Notes what will stay unknown. For a run that
  // `needs_choices`, they are logged even if that cannot be turned off again.
  void Begin(bool needs_choices, Notes& notes);
  void End();

  bool tells_choices() const { return tells_choices_; }
  bool tells_transports() const { return tells_transports_; }

  // Takes in, and passes on, the lines written since the last call.
  void Poll();
  // Those logged since the last call.
  std::vector<AlgorithmChoice> TakeChoices();
  LoggedCommunicator TakeCommunicator();
  LogFacts Facts();
  // Grows with each line of information that has not come before. A warning is no progress.
  int64_t Progress();

 private:
  // The user's NCCL_DEBUG, NCCL_DEBUG_SUBSYS and NCCL_DEBUG_FILE.
  struct Wishes {
    std::string level;
    std::optional<std::string> subsystems;
    std::string file;

    bool Any() const { return !level.empty() && level != "NONE"; }
    bool Verbose() const { return level == "INFO" || level == "ABORT" || level == "TRACE"; }
    bool Warns() const { return Verbose() || level == "WARN" || level == "ATTN"; }
    bool Logs(const std::string& subsystem) const;
    bool Wants(std::string_view line) const;
  };

  bool Divert(bool with_choices);
  void NoteUnknownChoices(Notes& notes) const;
  void ReadNewLines();
  void PassOn(const std::string& line);

  const NcclFeatures nccl_;
  const std::function<void()> reset_;

  std::mutex mutex_;
  Wishes wishes_;
  bool tells_choices_ = false;
  bool tells_transports_ = false;
  // A reset would open the user's file anew, which empties it.
  bool can_hand_back_ = false;
  bool ended_ = false;
  // The file in memory, while the log is diverted to it.
  std::optional<int> diversion_;
  std::optional<CrashLog> crash_log_;
  // What the variables held before that.
  std::map<std::string, std::optional<std::string>> saved_;
  std::string path_;
  std::ifstream file_;
  std::string unfinished_line_;
  // The user wants the message that the last line belongs to.
  bool passing_on_ = false;
  LogFacts facts_;
  absl::flat_hash_set<size_t> seen_lines_;
  // The user's file, while the log is diverted.
  std::ofstream wished_file_;
  // Last, so that it ends first.
  std::jthread relay_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_
