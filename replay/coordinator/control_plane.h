#ifndef COMMREPLAY_REPLAY_COORDINATOR_CONTROL_PLANE_H_
#define COMMREPLAY_REPLAY_COORDINATOR_CONTROL_PLANE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// MPI from MPI_Init to MPI_Finalize, and what the ranks do together around a replay. A rank that
// has to wait long for the others sleeps.
class ControlPlane : public Coordinator {
 public:
  // Once in a process. `before_connecting` runs between MPI_Init and the first message.
  static absl::StatusOr<std::unique_ptr<ControlPlane>> Start(
      const std::function<void()>& before_connecting);

  virtual int host_count() const = 0;
  // The cores that the ranks of this host may use between them.
  virtual int host_cores() const = 0;
  // A word, at first 0, that the ranks of this host share. Null if the system would not allow it.
  virtual std::atomic<int64_t>* host_word() = 0;
  // The error of the lowest rank that has one. Returns nothing if some rank has not come within
  // `patience`, after which the job can only be ended. It cannot be confused with any other call.
  virtual std::optional<absl::Status> Agree(const absl::Status& own,
                                            std::optional<Nanos> patience) = 0;

  // Messages of any size to and from rank 0, which takes or makes them one at a time, by rising
  // rank for Gather. The functions are called only there.
  virtual absl::Status Gather(std::string_view bytes,
                              absl::FunctionRef<void(std::string_view)> visit) = 0;
  virtual absl::StatusOr<std::string> Scatter(
      absl::FunctionRef<std::string(GlobalRank)> message_for) = 0;

  // Replaces each value with the largest that any rank has there.
  virtual absl::Status Max(std::span<int64_t> values) = 0;
  // Among the ranks of this host only.
  virtual absl::StatusOr<int64_t> HostSum(int64_t value) = 0;

  // How far this host's steady clock is ahead of rank 0's.
  virtual absl::StatusOr<Nanos> MeasureClockOffset() = 0;

  // A barrier that the caller polls.
  virtual absl::Status BeginBarrier() = 0;
  virtual absl::StatusOr<bool> BarrierFinished() = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_CONTROL_PLANE_H_
