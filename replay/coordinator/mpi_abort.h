#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_ABORT_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_ABORT_H_

#include <functional>

#include "absl/status/status.h"

namespace commreplay {

// Open MPI ends the process by itself over a broken connection, whatever the error handler, with no
// word of the cause and a status of 255. While this lives, `end` is called first, on any thread,
// and need not return. Only one may exist at a time.
class MpiAbortCatcher {
 public:
  explicit MpiAbortCatcher(std::function<void(const absl::Status&)> end);
  ~MpiAbortCatcher();
  MpiAbortCatcher(const MpiAbortCatcher&) = delete;
  MpiAbortCatcher& operator=(const MpiAbortCatcher&) = delete;

 private:
  const std::function<void(const absl::Status&)> end_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_ABORT_H_
