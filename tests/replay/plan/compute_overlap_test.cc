#include "replay/plan/compute_overlap.h"

#include "gtest/gtest.h"
#include "tests/support/test_job.h"

namespace commreplay {
namespace {

enum class Wait : uint8_t { kNone, kByStream, kByHost };

// A gap, a call that waits for it, and another gap.
bool Overlaps(Wait for_call, Fabric of_gaps = Fabric::kDevice) {
  TestJob job(2);
  const int32_t compute = job.AddLane(of_gaps);
  for (int rank = 0; rank < job.ranks(); ++rank) {
    const int32_t before = job.AddNode(rank, {.lane = compute, .duration = Nanos(5)});
    const int32_t call = job.AddCall(rank, {Collective().For(rank, job.ranks())});
    job.plans()[rank].nodes[call].after = {before};
    if (for_call == Wait::kByHost) job.AddNode(rank, {.after = {call}});
    if (for_call == Wait::kByStream) job.AddNode(rank, {.lane = compute, .after = {call}});
    job.AddNode(rank, {.lane = compute, .duration = Nanos(5)});
  }
  return CallsOverlapCompute({.ranks = job.plans()});
}

TEST(CallsOverlapCompute, UnlessTheGapWaitsForTheCallOrIsNotOnAGpu) {
  EXPECT_TRUE(Overlaps(Wait::kNone));
  EXPECT_FALSE(Overlaps(Wait::kByStream));
  EXPECT_FALSE(Overlaps(Wait::kByHost));
  EXPECT_FALSE(Overlaps(Wait::kNone, Fabric::kHost));
}

TEST(CallsOverlapCompute, WhereACallDoesNotWaitForAnEarlierGap) {
  TestJob job(2);
  job.AddNode(0, {.lane = job.AddLane(), .duration = Nanos(5)});
  job.AddCollectives({{}});
  EXPECT_TRUE(CallsOverlapCompute({.ranks = job.plans()}));
}

}  // namespace
}  // namespace commreplay
