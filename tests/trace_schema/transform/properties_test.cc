#include <random>

#include "replay/plan/planner.h"
#include "tests/support/files.h"
#include "tests/support/random_job.h"
#include "trace_schema/model/workload.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/transform/transforms.h"

namespace commreplay {
namespace {

constexpr uint32_t kSeeds = 300;

// Whether the workload is sound, and passes `check` as it is.
absl::Status Check(const Workload& workload) {
  CR_RETURN_IF_ERROR(Validate(workload));
  CR_ASSIGN_OR_RETURN(const Workload again, Reconcile(workload, {}));
  if (again.CallCount() != workload.CallCount()) return InputError("it is trimmed");
  CR_ASSIGN_OR_RETURN(const CheckedJob job, CheckJob(again));
  for (const Pace pace : {Pace::kAsap, Pace::kIsolated}) PlanJob(job, pace);
  return absl::OkStatus();
}

std::vector<Ops> OpsOfRank(const Workload& workload, size_t rank) {
  std::vector<Ops> ops;
  for (const Call& call : workload.ranks[rank].calls()) ops.push_back(call.ops);
  return ops;
}

Transforms RandomTransforms(uint32_t seed, int32_t world_size) {
  std::mt19937 random(seed);
  const auto below = [&](int32_t limit) { return static_cast<int32_t>(random() % limit); };
  Transforms transforms{.even_splits = below(3) == 0};
  if (below(3) == 0) transforms.kinds = {Kind::kAllReduce, static_cast<Kind>(below(kKindCount))};
  if (below(4) == 0) transforms.groups = {"row", "0"};
  if (below(3) == 0) transforms.steps = NumberRange{1 + below(2), 2 + below(2)};
  for (int count = below(2) * 4; count > 0; --count) {
    const int32_t rank = below(world_size);
    transforms.ranks.push_back({rank, rank});
  }
  if (below(2) == 0) transforms.world_size = 1 + below(24);
  if (below(3) == 0) transforms.scale_bytes = 0.1 + below(30) / 7.0;
  return transforms;
}

TEST(Properties, WhateverIsTransformedPassesCheckAndHasANote) {
  uint32_t accepted = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Linked(RandomJob(seed)));
    const Transforms transforms = RandomTransforms(seed, workload.world_size);
    const absl::StatusOr<Workload> changed = Transform(workload, transforms, {});
    if (!changed.ok()) {
      EXPECT_THAT(Message(changed.status()),
                  testing::ContainsRegex("cannot become|no call|no group"));
      continue;
    }
    ++accepted;
    CR_ASSERT_OK(Check(*changed));
    EXPECT_EQ(changed->world_size, transforms.world_size.value_or(changed->world_size));
    if (changed->world_size != workload.world_size ||
        changed->CallCount() != workload.CallCount()) {
      EXPECT_THAT(changed->notes, testing::Contains(testing::Field(&Note::kind, "transformed")));
    }
  }
  EXPECT_GT(accepted, kSeeds / 2);
}

TEST(Properties, AnyOneRankOfASymmetricJobGivesBackTheOthers) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<RankWriter> ranks = RandomJob(seed, {.asymmetric = false});
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob truth, Checked(ranks));
    CR_ASSERT_OK_AND_ASSIGN(Workload workload, Linked({ranks[seed % ranks.size()]}));
    CR_ASSERT_OK_AND_ASSIGN(workload, Reconcile(workload, {}));
    CR_ASSERT_OK_AND_ASSIGN(workload, InferAbsentRanks(workload));
    CR_ASSERT_OK(Check(workload));
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      ASSERT_TRUE(OpsOfRank(workload, rank) == OpsOfRank(truth.workload, rank)) << rank;
      const RankTrace& inferred = workload.ranks[rank];
      const RankTrace& real = truth.workload.ranks[rank];
      for (size_t call = 0; call < real.calls().size(); ++call) {
        ASSERT_EQ(workload.GroupOf(inferred, inferred.calls()[call]).members,
                  truth.workload.GroupOf(real, real.calls()[call]).members);
      }
    }
  }
}

TEST(Properties, InferenceEitherPassesCheckOrNamesRanksToRecord) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<RankWriter> ranks = RandomJob(seed);
    std::mt19937 random(seed);
    for (size_t left = 1 + random() % ranks.size(); ranks.size() > left;) {
      ranks.erase(ranks.begin() + static_cast<int>(random() % ranks.size()));
    }
    CR_ASSERT_OK_AND_ASSIGN(Workload workload, Linked(ranks));
    CR_ASSERT_OK_AND_ASSIGN(workload, Reconcile(workload, {}));
    const absl::StatusOr<Workload> whole = InferAbsentRanks(workload);
    if (whole.ok()) {
      CR_ASSERT_OK(Check(*whole));
    } else {
      EXPECT_THAT(Message(whole.status()), testing::HasSubstr("Record rank"));
    }
  }
}

TEST(Properties, ChangesThatUndoEachOtherKeepEveryCall) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(RandomJob(seed)));
    const Transforms all{
        .steps = NumberRange{1, 3}, .ranks = {{0, job.workload.world_size - 1}}, .scale_bytes = 4};
    CR_ASSERT_OK_AND_ASSIGN(Workload workload, Transform(job.workload, all, {}));
    CR_ASSERT_OK_AND_ASSIGN(workload, Transform(workload, {.scale_bytes = 0.25}, {}));
    for (size_t rank = 0; rank < workload.ranks.size(); ++rank) {
      ASSERT_TRUE(OpsOfRank(workload, rank) == OpsOfRank(job.workload, rank)) << rank;
    }
  }
}

}  // namespace
}  // namespace commreplay
