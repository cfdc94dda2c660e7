#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_TUNING_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_TUNING_H_

#include <memory>
#include <string>

#include "tests/mocks/nccl/operation.h"
#include "tests/mocks/nccl/tuner.h"

namespace commreplay::mocks {

// What a communicator settles as it is created.
struct Tuning {
  // NCCL_ALGO and NCCL_PROTO.
  std::string algorithms;
  std::string protocols;
  int most_channels = 32;
  // May be null.
  std::shared_ptr<const Tuner> tuner;
  int cga_cluster_size = 4;
  int nodes = 1;
};

// What memory a call's buffers lie in.
struct Placement {
  bool registered = false;
  bool in_window = false;
};

// Chooses by size, or as the tuner says, and logs the choice as the posed release does. Returns
// false, after a warning, if the settings leave the operation no way to run.
bool Choose(Operation& operation, const Tuning& tuning, Placement placement);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_TUNING_H_
