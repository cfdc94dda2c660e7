// An NCCL that does nothing but see how quickly all-reduces arrive, so that one instrument measures
// any caller. As a communicator ends, it writes to the file that NULL_NCCL_REPORT names the
// nanoseconds from one call to the next, a line for each block of calls.
//
// Without nccl.h, since a function may leave out the parameters that it ignores.

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace {

constexpr int kSuccess = 0;
constexpr int kVersion = 22809;
constexpr size_t kIdSize = 128;
constexpr size_t kCallsInBlock = 100;

size_t calls = 0;
std::array<std::chrono::steady_clock::time_point, 4096> block_ends;

size_t FinishedBlocks() { return calls / kCallsInBlock; }

void Report(const char* path) {
  std::ofstream file(path);
  for (size_t block = 1; block < FinishedBlocks() && block < block_ends.size(); ++block) {
    const std::chrono::duration<double, std::nano> taken =
        block_ends[block] - block_ends[block - 1];
    file << taken.count() / kCallsInBlock << '\n';
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void commreplay_mock() {}

int ncclAllReduce() {
  if (++calls % kCallsInBlock == 0 && FinishedBlocks() <= block_ends.size()) {
    block_ends[FinishedBlocks() - 1] = std::chrono::steady_clock::now();
  }
  return kSuccess;
}

int ncclCommDestroy() {
  if (const char* path = std::getenv("NULL_NCCL_REPORT")) Report(path);
  return kSuccess;
}

int ncclGetVersion(int* version) {
  *version = kVersion;
  return kSuccess;
}

int ncclGetUniqueId(void* id) {
  std::memset(id, 0, kIdSize);
  return kSuccess;
}

const char* ncclGetErrorString() { return "no error"; }
int ncclCommInitRank() { return kSuccess; }
int ncclCommAbort() { return kSuccess; }
int ncclCommGetAsyncError() { return kSuccess; }
int ncclGroupStart() { return kSuccess; }
int ncclGroupEnd() { return kSuccess; }
int ncclAllGather() { return kSuccess; }
int ncclReduceScatter() { return kSuccess; }
int ncclBroadcast() { return kSuccess; }
int ncclReduce() { return kSuccess; }
int ncclSend() { return kSuccess; }
int ncclRecv() { return kSuccess; }
}
// NOLINTEND(readability-identifier-naming)
