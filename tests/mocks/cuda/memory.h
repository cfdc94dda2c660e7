#ifndef COMMREPLAY_TESTS_MOCKS_CUDA_MEMORY_H_
#define COMMREPLAY_TESTS_MOCKS_CUDA_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace commreplay::mocks {

// A place in the order of one stream.
struct Tick {
  size_t stream = 0;
  uint64_t count = 0;
};

// How much of each stream's work is certain to be over.
class VectorClock {
 public:
  bool Covers(Tick tick) const {
    return tick.stream < counts_.size() && counts_[tick.stream] >= tick.count;
  }
  Tick Advance(size_t stream);
  void Join(const VectorClock& other);

 private:
  std::vector<uint64_t> counts_;
};

enum class Space : uint8_t { kDevice, kPinned };

struct Access {
  uintptr_t address = 0;
  size_t size = 0;
  bool writes = false;
  Space space = Space::kDevice;

  bool Overlaps(const Access& other) const {
    return size > 0 && other.size > 0 && address < other.address + other.size &&
           other.address < address + size;
  }
};

// Device and pinned memory. The host faults if it touches a device address: the bytes lie
// elsewhere. Races are found from the order that the caller asked for, as work is queued, so they
// show on every run whatever the timing.
class Memory {
 public:
  // 0 if the host has no room.
  uintptr_t Allocate(size_t size, Space space);
  void Free(uintptr_t address, Space space, const VectorClock& host);
  size_t device_bytes() const { return device_bytes_; }

  // Where the bytes are. Null for an empty access.
  std::byte* Resolve(const Access& access, const std::string& what);

  // `clock` is what the work at `tick` follows, and `host` what the host has seen finish.
  void Track(const Access& access, const std::string& what, Tick tick, const VectorClock& clock,
             const VectorClock& host);

 private:
  struct Use {
    Access access;
    Tick tick;
    std::string what;
  };
  struct Block {
    size_t size = 0;
    Space space = Space::kDevice;
    std::byte* bytes = nullptr;
    std::vector<Use> uses;
  };
  using Blocks = std::map<uintptr_t, Block>;

  Blocks::iterator Find(const Access& access, const std::string& what);

  Blocks blocks_;
  size_t device_bytes_ = 0;
};

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_CUDA_MEMORY_H_
