#ifndef COMMREPLAY_TESTS_DOUBLES_CUDA_DEVICE_H_
#define COMMREPLAY_TESTS_DOUBLES_CUDA_DEVICE_H_

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tests/doubles/cuda/memory.h"

// Both the driver's and the runtime's stream handles point to this.
struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace commreplay::doubles {

using StreamHandle = CUstream_st*;
using Clock = std::chrono::steady_clock;

// A point in a stream: one recording of an event.
struct Marker {
  Tick tick;
  VectorClock clock;
  std::optional<Clock::time_point> reached;
};

struct Work {
  std::string what;
  std::vector<Access> accesses;
  std::function<void()> run;
  // It may wait for another process.
  bool communicates = false;
};

// The one GPU of this process, which the NCCL double shares. Each stream is a thread that sleeps
// when it has nothing to do.
class Device {
 public:
  static Device& Get();

  // The GPU's index on the host. Each thread must enter it before any other call.
  void Enter(int gpu);
  void Leave();
  // Checks that this thread may call the driver, and returns the GPU's index.
  int CheckCaller(const char* function);

  // For calls that on a GPU may wait for all running kernels, and so for other processes.
  void CheckNoCommunication(const std::string& what);

  uintptr_t Allocate(size_t size, Space space);
  void Free(uintptr_t address, Space space);
  size_t AllocatedBytes();
  std::byte* Resolve(const Access& access, const std::string& what);

  StreamHandle CreateStream();
  void DestroyStream(StreamHandle handle);
  void Enqueue(StreamHandle handle, Work work);
  std::shared_ptr<Marker> Mark(StreamHandle handle);
  void Follow(StreamHandle handle, const std::shared_ptr<Marker>& marker);

  // While NCCL holds back work for a stream, whatever else is queued there would overtake it.
  void Reserve(StreamHandle handle);
  void Unreserve(StreamHandle handle);

  // When the marker was reached. Once the host has seen that, all that it queues comes later.
  std::optional<Clock::time_point> Observe(const Marker& marker);
  void Await(const Marker& marker);
  bool HostHasSeen(const Marker& marker);

 private:
  struct Stream {
    size_t id = 0;
    VectorClock clock;
    // The front is running.
    std::deque<std::function<void()>> queue;
    std::condition_variable changed;
    int reservations = 0;
    bool destroyed = false;
    std::optional<Tick> last_communication;
  };

  Stream& Find(StreamHandle handle, const std::string& what);
  Stream& FindForQueueing(StreamHandle handle, const std::string& what);
  static void Push(Stream& stream, std::function<void()> task);
  void Serve(Stream& stream);
  void BlockUntil(const Marker& marker);

  std::mutex mutex_;
  std::condition_variable marker_reached_;
  std::optional<int> gpu_;
  Memory memory_;
  VectorClock host_;
  // Never shrinks, so that a stale handle is recognised.
  std::deque<Stream> streams_;
};

}  // namespace commreplay::doubles

#endif  // COMMREPLAY_TESTS_DOUBLES_CUDA_DEVICE_H_
