#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_GROUP_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_GROUP_H_

#include <atomic>
#include <memory>
#include <vector>

#include "tests/mocks/nccl/communicator.h"

namespace commreplay::mocks {

// What an ncclComm_t points to. Never freed, so that a stale handle is recognised.
struct Handle {
  // Null once destroyed.
  std::unique_ptr<Communicator> communicator;
  uint64_t collectives_issued = 0;
  // The end of its latest work. NCCL runs a communicator's groups in order, whatever their streams.
  std::shared_ptr<Marker> latest;
  // Likewise within the latest capture.
  std::shared_ptr<Marker> latest_captured;
  // Each graph that uses the communicator holds a copy.
  std::shared_ptr<void> graph_reference = std::make_shared<char>();
  std::atomic<bool> failed = false;

  bool blocking = true;
  // A non-blocking communicator is in progress for this many polls, and holds these streams.
  int polls_to_settle = 0;
  std::vector<StreamHandle> unsettled_streams;
};

Handle& NewHandle(std::unique_ptr<Communicator> communicator, bool blocking);
// Checks that the handle is alive.
Handle& LookUp(const void* comm);
// Returns whether the communicator is still in progress.
bool Poll(Handle& handle);
void Destroy(Handle& handle);

enum class Outcome : uint8_t { kDone, kInProgress, kPeerGone };

// Groups are per thread, and nest. An operation outside any is a group of one.
void StartGroup();
Outcome EndGroup();
void AddToGroup(Handle& handle, const Operation& operation);
void AddInitToGroup();
// Tells the kernels to stop at once. The group's end waits for them.
void AddAbortToGroup(Handle& handle);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_GROUP_H_
