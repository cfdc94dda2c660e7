#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_DATA_STAGING_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_DATA_STAGING_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "replay/backends/backend.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/nccl/calls/substitution.h"

namespace commreplay {

// Carries a verifying iteration's data between DataHooks and the GPU, through a small pinned buffer
// for each lane. Everything runs in stream order and the host never waits, so verification adds no
// ordering of its own that could hide a missing edge.
class DataStaging {
 public:
  // Where a call runs.
  struct Place {
    int32_t call = 0;
    int32_t lane = 0;
    GpuStream stream{};
    GpuAddress arena{};
  };

  DataStaging(Gpu& gpu, const RankPlan& plan, const Abilities& abilities)
      : gpu_(gpu), plan_(plan), abilities_(abilities) {}

  // Needs an idle GPU.
  absl::Status AllocateBuffers(std::span<const Fabric> fabrics);
  void BeginIteration(DataHooks& hooks);

  absl::Status QueueInputs(const Place& place);
  absl::Status QueueChecks(const Place& place);

  // What is still queued will do nothing. It still refers to this object, which must not be freed.
  void Cancel();

 private:
  struct Piece {
    DataStaging* owner;
    int32_t call;
    int32_t op;
    Bytes offset;
    std::span<std::byte> data;
  };

  Piece& NewPiece(const Place& place, int32_t op, Bytes offset, Bytes side_size);
  static void FillPiece(void* argument);
  static void CheckPiece(void* argument);

  Gpu& gpu_;
  const RankPlan& plan_;
  const Abilities abilities_;
  std::vector<std::span<std::byte>> lane_buffers_;
  // Queued callbacks point into it.
  std::deque<Piece> pieces_;
  std::mutex mutex_;
  DataHooks* hooks_ = nullptr;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_DATA_STAGING_H_
