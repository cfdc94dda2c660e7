// A program written against the interface of the first release, as docs/install.md gives it. It
// must build and pass as it is: add to it, and change nothing.

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/analysis/analyse.h"
#include "replay/analysis/inspection.h"
#include "replay/experiment/launch.h"
#include "replay/plan/planner.h"
#include "replay/report/documents.h"
#include "replay/report/prediction_report.h"
#include "replay/report/result_text.h"
#include "replay/simulate/cluster_costs.h"
#include "replay/simulate/cost_files.h"
#include "replay/simulate/measured_costs.h"
#include "replay/simulate/prediction.h"
#include "tests/support/files.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"
#include "trace_schema/transform/transforms.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

using ::testing::HasSubstr;

absl::StatusOr<Workload> Load(const std::string& path) {
  return LoadWorkload(std::vector{path}, {.threads = 1, .salvage = false});
}

absl::StatusOr<CheckedJob> Sample() {
  CR_ASSIGN_OR_RETURN(Workload workload, Load(SourcePath("sample_traces/ddp-2")));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), {.cut_short = false}));
  CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(std::move(workload)));
  return CheckJob(std::move(workload));
}

TEST(Interface, ReadsChangesAndWrites) {
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Load(SourcePath("sample_traces/ddp-2")));
  EXPECT_THAT(InspectionDocument(Inspect(workload, {})), HasSubstr(ProgramVersion()));
  CR_ASSERT_OK_AND_ASSIGN(const Workload grown,
                          Transform(workload, {.kinds = {Kind::kAllReduce}, .world_size = 4}, {}));
  CR_ASSERT_OK_AND_ASSIGN(const std::string bytes, EncodeWorkloadFile(grown));
  const ScratchDirectory folder;
  CR_ASSERT_OK_AND_ASSIGN(const Workload again, Load(folder.Write("job.workload", bytes)));
  EXPECT_EQ(again.world_size, 4);
  const RankTrace& trace = again.ranks.front();
  const Call& call = trace.calls().front();
  EXPECT_EQ(Name(call.ops.front().kind), "all_reduce");
  EXPECT_GT(call.ops.front().input_bytes().value(), 0);
  EXPECT_EQ(again.GroupOf(trace, call).members.size(), 4);
}

TEST(Interface, Predicts) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Sample());
  const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
  CR_ASSERT_OK_AND_ASSIGN(
      const Calibration calibration,
      ReadCalibration(SourcePath("tests/fixtures/released/replay/result.json")));
  EXPECT_FALSE(calibration.ran_on_doubles);
  const Cluster cluster = {.gpus_per_node = 2, .within_node = {1, 100}, .between_nodes = {5, 10}};
  std::vector<std::unique_ptr<CostModel>> models;
  CR_ASSERT_OK_AND_ASSIGN(models.emplace_back(), RecordedCosts(job, recorded));
  CR_ASSERT_OK_AND_ASSIGN(models.emplace_back(), ClusterCosts(job, cluster));
  models.push_back(CalibratedCosts(job, calibration));
  for (const std::unique_ptr<CostModel>& costs : models) {
    const Prediction prediction = Predict(job, recorded, *costs, 1);
    EXPECT_GE(prediction.predicted.step_us, prediction.free_step_us);
    EXPECT_THAT(PredictionDocument(prediction), HasSubstr("\"predicted\""));
    EXPECT_THAT(FormatPrediction(prediction, Detail::kSummary), HasSubstr("step"));
  }
  EXPECT_TRUE(IsInputError(ReadCluster("absent.json").status()));
}

TEST(Interface, Replays) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Sample());
  CR_ASSERT_OK_AND_ASSIGN(const Pace pace, ChoosePace("asap", job.workload));
  const JobPlan plan = PlanJob(job, pace);
  const RunOptions run = {
      .backend = BackendChoice::kMpi, .warmup = 0, .iterations = 1, .verify = true};
  const ScratchDirectory folder;
  const LaunchOptions launch = {.scratch_directory = folder.path(),
                                .worker_command = {COMMREPLAY_TEST_WORKER}};
  CR_ASSERT_OK_AND_ASSIGN(auto timings, LaunchAndRun(plan.ranks, run, launch));
  const Result result = Analyse(job, plan, run, std::move(timings));
  const PassTimings& times = result.ranks.at(0).passes.at(0);
  EXPECT_FALSE(times.calls.empty());
  EXPECT_EQ(result.verified, true);
  EXPECT_TRUE(result.replayed.step_us && result.calls.front().replayed);
  EXPECT_THAT(ResultDocument(result), HasSubstr("\"replayed\""));
  EXPECT_THAT(FormatResult(result, Detail::kAll), HasSubstr("all_reduce"));
}

}  // namespace
}  // namespace commreplay
