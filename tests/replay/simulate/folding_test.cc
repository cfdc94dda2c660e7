// The walk of a folded job against the walk of all its ranks.

#include "trace_schema/model/folding.h"

#include <random>

#include "nlohmann/json.hpp"
#include "replay/plan/planner.h"
#include "replay/report/prediction_report.h"
#include "replay/simulate/cluster_costs.h"
#include "replay/simulate/measured_costs.h"
#include "replay/simulate/prediction.h"
#include "tests/support/files.h"
#include "tests/support/random_job.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/transform/dimensions.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/transform/synth/synth.h"
#include "trace_schema/transform/transforms.h"

namespace commreplay {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

// Without what a folded job lacks, and without the names of ranks that tie.
Json Comparable(Prediction prediction) {
  prediction.detail.reset();
  std::erase_if(prediction.notes,
                [](const Note& note) { return note.code == NoteCode::kPredictionWithoutCalls; });
  std::ranges::sort(prediction.groups, {}, &GroupPrediction::index);
  for (GroupPrediction& group : prediction.groups) group.on_critical_path_us = 0;
  const double path_us = ToMicros(prediction.critical_path.back().segment.span.end);
  prediction.critical_path.clear();
  LateRank all_late;
  for (const LateRank& late : std::exchange(prediction.late_ranks, {})) {
    all_late.times_last += late.times_last;
    all_late.wait_caused_us += late.wait_caused_us;
  }
  prediction.late_ranks = {all_late};
  StepBreakdown& breakdown = prediction.analysis.replayed->breakdown;
  breakdown.awaited.clear();
  std::ranges::sort(breakdown.dimensions, {}, [](const auto& row) { return row.name; });
  Json document = Json::parse(PredictionDocument(prediction));
  document["path_us"] = path_us;
  return document.flatten();
}

void ExpectSame(const Json& folded, const Json& whole) {
  ASSERT_EQ(folded.size(), whole.size());
  for (const auto& [key, value] : whole.items()) {
    if (value.is_number_float()) {
      const double expected = value;
      ASSERT_NEAR(folded.at(key).get<double>(), expected, 1e-9 * (1 + expected)) << key;
    } else {
      ASSERT_EQ(folded.at(key), value) << key;
    }
  }
}

// On the recorded times if `gpus_per_node` is 0.
Prediction PredictOn(const CheckedJob& job, int32_t gpus_per_node, const std::string& scaled = "") {
  const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
  const Cluster cluster{"cluster", 1024, gpus_per_node, {1, 10}, {10, 1}};
  const auto costs = gpus_per_node > 0 ? ClusterCosts(job, cluster) : RecordedCosts(job, recorded);
  Notes notes;
  std::vector<GroupScale> scales;
  if (!scaled.empty()) scales = {{scaled, 3, *GroupsCalled(job.workload, scaled, notes)}};
  return Predict(job, recorded, **costs, 1, scales);
}

// Returns how many ranks were walked.
size_t ExpectFoldingChangesNothing(const Workload& workload, int32_t gpus_per_node,
                                   const std::string& scaled = "") {
  const CheckedJob whole = CheckJob(workload).value();
  const CheckedJob folded = CheckJob(Fold(workload, {gpus_per_node, {scaled}})).value();
  EXPECT_EQ(MatchesOfJob(folded.workload, folded.matching), whole.matching.matches.size());
  EXPECT_EQ(folded.workload.CallCount(), workload.CallCount());
  for (const Pace pace : {Pace::kAsap, Pace::kIsolated}) {
    const MemoryNeed need = FindNeediestRank(whole, pace);
    EXPECT_EQ(FindNeediestRank(folded, pace).size, need.size);
    EXPECT_EQ(FindNeediestRank(folded, pace).rank, need.rank);
  }
  ExpectSame(Comparable(PredictOn(folded, gpus_per_node, scaled)),
             Comparable(PredictOn(whole, gpus_per_node, scaled)));
  return folded.workload.ranks.size();
}

constexpr TrainingJob kMesh{.layers = 4,
                            .microbatches = 3,
                            .data_parallel = 6,
                            .tensor_parallel = 4,
                            .pipeline_parallel = 2};

TEST(Folding, OneRankOfEachStageStandsForAMesh) {
  EXPECT_EQ(ExpectFoldingChangesNothing(*Synthesize(kMesh), 4), 2);
}

TEST(Folding, NamesTheSameLateRanksInAMesh) {
  const Workload workload = *Synthesize(kMesh);
  const auto late_ranks = [](const Workload& held) {
    const Prediction prediction = PredictOn(*CheckJob(held), 4);
    const Json document = Json::parse(PredictionDocument(prediction));
    return Json{document["late_ranks"], document["analysis"]}.flatten();
  };
  ASSERT_GT(late_ranks(workload).count("/0/20/rank"), 0);
  ExpectSame(late_ranks(Fold(workload, {4})), late_ranks(workload));
}

TEST(Folding, AGroupThatIsScaledAloneStandsForNoOther) {
  const Workload workload = *Synthesize(kMesh);
  EXPECT_EQ(ExpectFoldingChangesNothing(workload, 4, "data"), 2);
  EXPECT_GT(ExpectFoldingChangesNothing(workload, 4, "tensor@8"), 2);
}

TEST(Folding, GeneratedJobsOnNodesOfAnySizeKeepEveryFigure) {
  size_t ranks = 0;
  size_t walked = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](int32_t most) { return static_cast<int32_t>(1 + random() % most); };
    TrainingJob job{.microbatches = up_to(3),
                    .fully_sharded = up_to(2) == 1,
                    .tensor_parallel = up_to(3),
                    .pipeline_parallel = up_to(3),
                    .expert_parallel = up_to(3),
                    .expert_skew = up_to(2) - 1.0};
    job.layers = job.pipeline_parallel;
    job.data_parallel = job.expert_parallel * 4 * up_to(2);
    CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Synthesize(job));
    ranks += workload.ranks.size();
    walked += ExpectFoldingChangesNothing(workload, up_to(8));
  }
  EXPECT_LT(walked, ranks * 2 / 3);
}

TEST(Folding, InferredAndResizedJobsOfEveryKindOfCallKeepEveryFigure) {
  int folded_on_recorded_costs = 0;
  size_t ranks = 0;
  size_t walked = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<RankWriter> writers = RandomJob(seed, {.asymmetric = seed % 2 == 0});
    const auto size = static_cast<int32_t>(writers.size());
    if (seed % 2 == 1) writers = {writers[seed % size]};
    CR_ASSERT_OK_AND_ASSIGN(const Workload recorded, Linked(writers));
    const Workload inferred = *InferAbsentRanks(*Reconcile(recorded, {}));
    if (inferred.IsTimed()) ExpectFoldingChangesNothing(inferred, 0);
    const auto larger = Transform(recorded, {.world_size = 5 * size}, {});
    if (!larger.ok()) continue;
    ranks += larger->ranks.size();
    walked += ExpectFoldingChangesNothing(*larger, 1 + static_cast<int32_t>(seed % 4));
    const CheckedJob job = CheckJob(*larger).value();
    if (!RecordedCosts(job, MeasureRecording(job.workload, job.matching)).ok()) continue;
    folded_on_recorded_costs += ExpectFoldingChangesNothing(*larger, 0) < larger->ranks.size();
  }
  EXPECT_GT(ranks, 500);
  EXPECT_LT(walked, ranks * 9 / 10);
  EXPECT_GT(folded_on_recorded_costs, 5);
}

TEST(Folding, AFaultOnAnyOneRankIsFound) {
  const Workload sound = *Synthesize(kMesh);
  for (int32_t rank = 0; rank < sound.world_size; ++rank) {
    CallEditor editor(sound);
    editor.Edit(rank, 2).ops.front().type = DataType::kFloat16;
    EXPECT_THAT(Message(CheckJob(Fold(std::move(editor).Finish())).status()),
                HasSubstr(fmt::format("rank {} has", rank)));

    // Its program stays that of the others.
    Workload crossed = sound;
    std::swap(crossed.ranks[rank].groups.front(), crossed.ranks[rank].groups.back());
    EXPECT_FALSE(CheckJob(Fold(crossed)).ok()) << rank;
  }
}

TEST(Folding, ALongChainOfGroupsIsNotFolded) {
  std::vector<RankWriter> ranks = Writers(100);
  for (int32_t rank = 0; rank < 100; ++rank) {
    for (const int32_t parity : {0, 1}) {
      const int32_t first = rank % 2 == parity ? rank : rank - 1;
      if (first < 0 || first == 99) continue;
      ranks[rank].Sync({AllReduce(8)}, ranks[rank].AddGroup("pair", {first, first + 1}));
    }
  }
  Workload workload = Checked(ranks)->workload;
  for (int32_t rank = 2; rank < 99; ++rank)
    workload.ranks[rank].program = workload.ranks[1].program;
  EXPECT_EQ(ExpectFoldingChangesNothing(workload, 100), 100);
}

TEST(Folding, ALargeJobIsTransformedAsASmallOneIs) {
  const Transforms transforms{.kinds = {Kind::kAllReduce},
                              .groups = {"data", "tensor@4"},
                              .steps = NumberRange{2, 2},
                              .scale_bytes = 0.5};
  const auto transformed = [&](int32_t replicas) {
    TrainingJob job = kMesh;
    job.steps = 2;
    job.data_parallel = replicas;
    return Transform(*Synthesize(job), transforms, {}).value();
  };
  const Workload small = transformed(3);
  const Workload large = transformed(600);
  ASSERT_TRUE(IsLarge(large) && !large.folding);
  for (int32_t rank = 0; rank < large.world_size; ++rank) {
    const int32_t replica = std::min(rank / 4 % 600, 2);
    const RankTrace& same = small.ranks[(rank / 2400 * 3 + replica) * 4 + rank % 4];
    ASSERT_TRUE(*large.ranks[rank].program == *same.program) << rank;
  }
  // Each rank has 2 on its data group in each of 2 steps, and four have 48 on their tensor group.
  EXPECT_THAT(NotesText(large.notes), HasSubstr(fmt::format("kept: {} of", 4800 * 4 + 4 * 48)));
}

TEST(Folding, NotesOnALargeJobCountAndNameAllItsRanks) {
  const auto notes = [](int32_t replicas, bool lacks_call) {
    TrainingJob job{.layers = 1, .data_parallel = replicas, .expert_parallel = 2, .expert_skew = 1};
    if (!lacks_call)
      return NotesText(Transform(*Synthesize(job), {.even_splits = true}, {})->notes);
    Workload workload = *Synthesize({.data_parallel = replicas});
    std::vector<bool> last(workload.ranks[1].calls().size());
    last.back() = true;
    workload.ranks[1] = WithoutOuterCalls(workload.ranks[1], last);
    return NotesText(Reconcile(workload, {}).value().notes);
  };
  EXPECT_THAT(notes(2, false), HasSubstr("splits of 4 uneven"));
  EXPECT_THAT(notes(5000, false), HasSubstr("splits of 10000 uneven"));
  EXPECT_THAT(notes(5000, true), HasSubstr("4999 of ranks 0, 2-4999 are left out"));
}

}  // namespace
}  // namespace commreplay
