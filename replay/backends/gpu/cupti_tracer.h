#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_TRACER_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_TRACER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"

namespace commreplay {

// Learns from CUPTI when the kernels of each call ran. CUPTI gives a launch and its kernel one
// correlation id, and nothing else ties a kernel to a call. A process can have one at a time.
class CuptiTracer {
 public:
  // Null if there is no libcupti; an error if there is, and none works. Needs an idle GPU.
  // One buffer of records is made to last for `kernels_in_iteration`.
  static absl::StatusOr<std::unique_ptr<CuptiTracer>> Start(const std::string& nccl_path,
                                                            bool is_mock,
                                                            size_t kernels_in_iteration);
  CuptiTracer(const CuptiTracer&) = delete;
  CuptiTracer& operator=(const CuptiTracer&) = delete;
  ~CuptiTracer();

  absl::Status BeginIteration(Clock::time_point origin, size_t call_count);

  // Kernels launched from now on belong to `call`, or with kNoIndex to none, on any thread.
  static void AttributeTo(int32_t call);

  // Once all have finished, by call: from its first kernel's start to its last one's end, since the
  // origin. Nothing for a call that launched none. Fails if any launch lacks its record.
  absl::StatusOr<std::vector<std::optional<TimeSpan>>> EndIteration();

 private:
  CuptiTracer() = default;

  absl::Status Subscribe();

  void* subscriber_ = nullptr;
  size_t call_count_ = 0;
  // On CUPTI's clock.
  Nanos origin_{0};
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_TRACER_H_
