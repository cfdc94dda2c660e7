#ifndef COMMREPLAY_REPLAY_COORDINATOR_COORDINATOR_H_
#define COMMREPLAY_REPLAY_COORDINATOR_COORDINATOR_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// How the ranks talk to each other outside the replay itself. All ranks make each call together.
class Coordinator {
 public:
  virtual ~Coordinator() = default;

  virtual GlobalRank rank() const = 0;
  virtual int world_size() const = 0;
  // This rank's position among the ranks of its host, and their number.
  virtual int local_rank() const = 0;
  virtual int local_size() const = 0;

  virtual absl::Status Barrier() = 0;

  // Sends `to_each[r]` to rank r, and returns what each rank sent here.
  virtual absl::StatusOr<std::vector<std::string>> Exchange(
      const std::vector<std::string>& to_each) = 0;

  // Returns every rank's `bytes`.
  virtual absl::StatusOr<std::vector<std::string>> AllGather(std::string_view bytes) = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_COORDINATOR_H_
