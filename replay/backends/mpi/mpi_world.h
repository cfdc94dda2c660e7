#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_WORLD_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_WORLD_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "replay/backends/coordinator.h"

namespace commreplay {

// MPI from MPI_Init to MPI_Finalize, and what the ranks do together around a replay. A rank that
// has to wait long for the others sleeps.
class MpiWorld : public Coordinator {
 public:
  // Once in a process. `before_connecting` runs between MPI_Init and the first message.
  static absl::StatusOr<std::unique_ptr<MpiWorld>> Start(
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

// The rest needs MPI_Init, but no connection between ranks.

// Which interfaces Open MPI's TCP transport may use: its btl_tcp_ parameters, wherever they were
// set.
struct TcpTransport {
  std::string include;
  std::string exclude;
  // Otherwise `exclude` is the default.
  bool exclude_is_set = false;
  // 4, 6 or 0.
  int32_t disabled_family = 0;
};

// Absent unless the library is Open MPI, and has kept that transport.
std::optional<TcpTransport> ReadTcpTransport();

// The launcher's name service. `text` has no line feed or zero byte. Returns whether it was taken.
bool PublishOutOfBand(const std::string& name, std::string_view text);
// Nothing until all of it has been published.
std::optional<std::string> LookUpOutOfBand(const std::string& name);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_WORLD_H_
