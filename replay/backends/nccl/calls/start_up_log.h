#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_

#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "replay/backends/nccl/calls/log_lines.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// NCCL's log while communicators are made and rehearsed. It is diverted to a file in memory and
// handed back before any iteration; what the user asked to see is passed on. A log that could not
// be handed back intact is left alone, and read if it has a file. Any thread may call.
class StartUpLog {
 public:
  // `reset` makes the library read its NCCL_DEBUG variables anew. It is empty if it cannot.
  StartUpLog(NcclFeatures nccl, std::function<void()> reset)
      : nccl_(std::move(nccl)), reset_(std::move(reset)) {}

  // Comes before the library first logs. Notes what will stay unknown.
  void Begin(Notes& notes);
  void End();

  bool tells_choices() const { return tells_choices_; }

  // Takes in, and passes on, the lines written since the last call.
  void Poll();
  // Those logged since the last call.
  std::vector<AlgorithmChoice> TakeChoices();
  LogFacts Facts();

 private:
  // The user's NCCL_DEBUG, NCCL_DEBUG_SUBSYS and NCCL_DEBUG_FILE.
  struct Wishes {
    std::string level;
    std::optional<std::string> subsystems;
    std::string file;

    bool Any() const { return !level.empty() && level != "NONE"; }
    bool Verbose() const { return level == "INFO" || level == "ABORT" || level == "TRACE"; }
    bool Logs(const std::string& subsystem) const;
  };

  bool Divert();
  void LeaveAlone(Notes& notes);
  void ReadNewLines();

  const NcclFeatures nccl_;
  const std::function<void()> reset_;

  std::mutex mutex_;
  Wishes wishes_;
  bool tells_choices_ = false;
  // The file in memory, while the log is diverted to it.
  std::optional<int> diversion_;
  // What the variables held before that.
  std::map<std::string, std::optional<std::string>> saved_;
  std::string path_;
  std::ifstream file_;
  std::string unfinished_line_;
  LogFacts facts_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_START_UP_LOG_H_
