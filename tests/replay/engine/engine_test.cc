#include "replay/backends/registry/registry.h"
#include "replay/engine/core_waits.h"
#include "replay/engine/executor.h"
#include "replay/engine/rank_settings.h"
#include "replay/engine/run_options.h"
#include "tests/support/files.h"
#include "tests/support/test_job.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

// The back ends of the devices and of the hosts.
std::vector<std::string_view> Assigned(BackendChoice choice, const JobNeeds& job) {
  const BackendAssignment assignment = AssignBackends(choice, job);
  return {assignment.device->traits().name, assignment.host->traits().name};
}

TEST(BackendChoiceTest, AutoTakesAGpuLibraryOnlyForADeviceJobOnAGpuHost) {
  using enum BackendChoice;
  EXPECT_THAT(Assigned(kAuto, {.uses_devices = true}), ElementsAre("mpi", "mpi"));
  EXPECT_THAT(Assigned(kAuto, {.uses_hosts = true, .for_gpus = &TypeOf(kNccl)}),
              ElementsAre("mpi", "mpi"));
  EXPECT_THAT(
      Assigned(kAuto, {.uses_devices = true, .uses_hosts = true, .for_gpus = &TypeOf(kRccl)}),
      ElementsAre("rccl", "mpi"));
}

TEST(BackendChoiceTest, AnExplicitChoiceNeverFallsBack) {
  using enum BackendChoice;
  EXPECT_THAT(Assigned(kNccl, {.uses_devices = true}), ElementsAre("nccl", "nccl"));
  EXPECT_THAT(Assigned(kNccl, {.uses_hosts = true}), ElementsAre("nccl", "nccl"));
  EXPECT_THAT(Assigned(kMpi, {.uses_devices = true, .for_gpus = &TypeOf(kNccl)}),
              ElementsAre("mpi", "mpi"));
}

TEST(BackendChoiceTest, EachBackEndIsFoundByItsOwnChoiceAndName) {
  ASSERT_GE(BackendTypes().size(), 3);
  for (const BackendType* type : BackendTypes()) {
    EXPECT_EQ(&TypeOf(type->traits().choice), type);
    EXPECT_EQ(FindBackendType(type->traits().name), type);
  }
}

TEST(CoreWaitsTest, NotesWaitsOnlyWhereTheyMoveTheMedian) {
  CoreWaits waits;
  Notes notes;
  waits.Report(notes);
  waits.AddIteration(100ms, 90ms);
  waits.AddIteration(100ms, 5ms);
  waits.AddIteration(100ms, 0ms);
  waits.Report(notes);
  EXPECT_THAT(notes, IsEmpty());
  waits.AddIteration(100ms, 6ms);
  waits.Report(notes);
  ASSERT_EQ(notes.size(), 1);
  EXPECT_THAT(notes[0].message, testing::HasSubstr("Other work used the cores"));
}

TEST(RecordedVariablesTest, KeepsSettingsHidesSecretsAndDropsTheLaunchersOwn) {
  std::map<std::string, std::string> environment;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HOME", "MY_PLUGIN_MODE", "MY_TOKEN",
                           "NCCL_API_KEY", "NCCL_COMM_ID", "NCCL_IB_PKEY", "OMPI_MCA_btl",
                           "OMPI_MCA_orte_precondition_transports", "PMIX_RANK", "UCX_TLS"}) {
    environment[name] = "1";
  }
  const std::vector<std::string> requested = {"MY_PLUGIN_MODE", "MY_TOKEN"};
  const auto hidden = [](const char* name) {
    return testing::Pair(name, testing::StartsWith("(hidden:"));
  };
  EXPECT_THAT(SelectRecordedVariables(environment, requested),
              ElementsAre(Key("CUDA_VISIBLE_DEVICES"), Key("MY_PLUGIN_MODE"), hidden("MY_TOKEN"),
                          hidden("NCCL_API_KEY"), testing::Pair("NCCL_IB_PKEY", "1"),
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
  EXPECT_EQ(delays.whole_iteration, 15s);
  EXPECT_EQ(delays.longest_quiet, 6s);
}

}  // namespace
}  // namespace commreplay
