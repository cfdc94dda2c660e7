#ifndef COMMREPLAY_REPLAY_ENGINE_CORE_WAITS_H_
#define COMMREPLAY_REPLAY_ENGINE_CORE_WAITS_H_

#include <cstdint>
#include <optional>

#include "replay/backends/backend.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// Finds out whether other work took this thread's core during the timed iterations. The calls of
// such an iteration last as long as the scheduler's slices, whatever the library does.
class CoreWaits {
 public:
  CoreWaits();
  CoreWaits(const CoreWaits&) = delete;
  CoreWaits& operator=(const CoreWaits&) = delete;
  ~CoreWaits();

  // How long the thread that made it has been ready to run and without a core. Nothing where the
  // kernel does not say.
  std::optional<Nanos> SoFar() const;

  void AddIteration(Nanos length, Nanos waited);

  // Only if enough iterations suffered to move a median.
  void Report(Notes& notes) const;

 private:
  const int statistics_;
  int32_t iterations_ = 0;
  int32_t disturbed_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_CORE_WAITS_H_
