#include "tests/mocks/cuda/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

// Fresh memory is not zero on a GPU. Only the start is spoilt, so that large blocks cost nothing.
constexpr size_t kSpoiltBytes = 1 << 16;

std::byte* Map(size_t size, int protection) {
  void* pages = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : static_cast<std::byte*>(pages);
}

const char* Name(Space space) { return space == Space::kDevice ? "device" : "pinned"; }

}  // namespace

Tick VectorClock::Advance(size_t stream) {
  counts_.resize(std::max(counts_.size(), stream + 1));
  return {stream, ++counts_[stream]};
}

void VectorClock::Join(const VectorClock& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (size_t i = 0; i < other.counts_.size(); ++i) {
    counts_[i] = std::max(counts_[i], other.counts_[i]);
  }
}

uintptr_t Memory::Allocate(size_t size, Space space) {
  std::byte* bytes = Map(size, PROT_READ | PROT_WRITE);
  // One byte more, so that the end of a block is never the start of the next.
  std::byte* front = space == Space::kDevice ? Map(size + 1, PROT_NONE) : bytes;
  if (bytes == nullptr || front == nullptr) return 0;
  std::memset(bytes, 0xcd, std::min(size, kSpoiltBytes));
  if (space == Space::kDevice) device_bytes_ += size;
  const auto address = reinterpret_cast<uintptr_t>(front);
  blocks_[address] = {size, space, bytes};
  return address;
}

void Memory::Free(uintptr_t address, Space space, const VectorClock& host) {
  const auto found = blocks_.find(address);
  if (found == blocks_.end() || found->second.space != space) {
    Violation("freeing {:#x}, which is no block of {} memory", address, Name(space));
  }
  const Block& block = found->second;
  for (const Use& use : block.uses) {
    if (!host.Covers(use.tick)) Violation("freeing a buffer that {} may still use", use.what);
  }
  // A device address stays reserved, so that a stale one never becomes valid again.
  munmap(block.bytes, block.size);
  if (space == Space::kDevice) device_bytes_ -= block.size;
  blocks_.erase(found);
}

Memory::Blocks::iterator Memory::Find(const Access& access, const std::string& what) {
  auto block = blocks_.upper_bound(access.address);
  if (block == blocks_.begin() || (--block)->second.space != access.space ||
      access.address - block->first > block->second.size) {
    Violation("{} is given {:#x}, which is not {} memory", what, access.address,
              Name(access.space));
  }
  const size_t room = block->second.size - (access.address - block->first);
  if (access.size > room) {
    Violation("{} needs {} bytes, but its buffer ends after {}", what, access.size, room);
  }
  return block;
}

std::byte* Memory::Resolve(const Access& access, const std::string& what) {
  if (access.size == 0) return nullptr;
  const auto block = Find(access, what);
  return block->second.bytes + (access.address - block->first);
}

void Memory::Track(const Access& access, const std::string& what, Tick tick,
                   const VectorClock& clock, const VectorClock& host) {
  if (access.size == 0) return;
  std::vector<Use>& uses = Find(access, what)->second.uses;
  for (const Use& use : uses) {
    if ((access.writes || use.access.writes) && access.Overlaps(use.access) &&
        !clock.Covers(use.tick)) {
      Violation(
          "race: {} on stream {} and {} on stream {} use one buffer, and no event orders them",
          use.what, use.tick.stream, what, tick.stream);
    }
  }
  // Whatever would race with a superseded use races with this one too.
  std::erase_if(uses, [&](const Use& use) {
    const bool inside = use.access.address >= access.address &&
                        use.access.address + use.access.size <= access.address + access.size;
    return host.Covers(use.tick) ||
           (inside && clock.Covers(use.tick) && (access.writes || !use.access.writes));
  });
  uses.push_back({access, tick, what});
}

}  // namespace commreplay::mocks
