#include "replay/engine/backend_choice.h"
#include "replay/engine/core_waits.h"
#include "replay/engine/planned_delays.h"
#include "replay/engine/recorded_variables.h"
#include "tests/support/files.h"
#include "tests/support/test_job.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

TEST(BackendChoiceTest, AutoTakesNcclOnlyForADeviceJobOnAGpuHost) {
  const auto nccl = [](const JobNeeds& job) {
    return AssignFabrics(BackendChoice::kAuto, job).nccl;
  };
  EXPECT_THAT(nccl({.uses_devices = true}), IsEmpty());
  EXPECT_THAT(nccl({.uses_hosts = true, .has_gpu = true}), IsEmpty());
  EXPECT_THAT(nccl({.uses_devices = true, .uses_hosts = true, .has_gpu = true}),
              ElementsAre(Fabric::kDevice));
}

TEST(BackendChoiceTest, AnExplicitChoiceNeverFallsBack) {
  EXPECT_THAT(AssignFabrics(BackendChoice::kNccl, {.uses_devices = true}).mpi, IsEmpty());
  EXPECT_THAT(AssignFabrics(BackendChoice::kNccl, {.uses_hosts = true}).mpi, IsEmpty());
  EXPECT_THAT(AssignFabrics(BackendChoice::kMpi, {.uses_devices = true, .has_gpu = true}).nccl,
              IsEmpty());
}

TEST(CoreWaitsTest, NotesWaitsOnlyWhereTheyMoveTheMedian) {
  CoreWaits waits;
  Notes notes;
  waits.Report(notes);
  waits.AddPass(100ms, 90ms);
  waits.AddPass(100ms, 5ms);
  waits.AddPass(100ms, 0ms);
  waits.Report(notes);
  EXPECT_THAT(notes, IsEmpty());
  waits.AddPass(100ms, 6ms);
  waits.Report(notes);
  ASSERT_EQ(notes.size(), 1);
  EXPECT_THAT(notes[0].message, testing::HasSubstr("Other work used the cores"));
}

TEST(RecordedVariablesTest, KeepsSettingsAndDropsSecretsAndTheLaunchersOwn) {
  std::map<std::string, std::string> environment;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HOME", "MY_PLUGIN_MODE", "MY_TOKEN",
                           "NCCL_API_KEY", "NCCL_COMM_ID", "NCCL_IB_PKEY", "OMPI_MCA_btl",
                           "OMPI_MCA_orte_precondition_transports", "PMIX_RANK", "UCX_TLS"}) {
    environment[name] = "1";
  }
  const std::vector<std::string> requested = {"MY_PLUGIN_MODE", "MY_TOKEN"};
  EXPECT_THAT(SelectRecordedVariables(environment, requested),
              ElementsAre(Key("CUDA_VISIBLE_DEVICES"), Key("MY_PLUGIN_MODE"), Key("NCCL_IB_PKEY"),
                          Key("OMPI_MCA_btl"), Key("UCX_TLS")));
}

TEST(PlannedDelaysTest, QuietRunsFromOneCallToTheNext) {
  TestJob job(1);
  job.plans()[0].start_offset = 1s;
  const int32_t compute = job.AddLane();
  const int32_t computed = job.AddNode(0, {.lane = compute, .duration = 3s});
  job.AddNode(0, {.lane = TestJob::kLane, .duration = 2s, .after = {computed}});
  job.AddCollectives({{}});
  job.AddNode(0, {.duration = 4s, .after = {job.LastNode(0)}});
  job.AddCollectives({{}});
  job.AddNode(0, {.action = PlanNode::Action::kUntil, .duration = 15s});
  const PlannedDelays delays = MeasurePlannedDelays(job.plans()[0]);
  EXPECT_EQ(delays.whole_pass, 15s);
  EXPECT_EQ(delays.longest_quiet, 6s);
}

}  // namespace
}  // namespace commreplay
