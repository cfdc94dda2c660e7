// Replays a job on this host's CPUs, and prints the result as JSON: replay_job TRACES...

#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "replay/analysis/analyse.h"
#include "replay/experiment/launch.h"
#include "replay/plan/planner.h"
#include "replay/report/documents.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"

namespace cr = commreplay;

namespace {

// The ranks are copies of this program, started with this flag.
constexpr char kWorkerFlag[] = "--worker";

absl::StatusOr<cr::Result> Replay(const std::vector<std::string>& paths) {
  CR_ASSIGN_OR_RETURN(cr::Workload workload, cr::LoadWorkload(paths, {}));
  CR_ASSIGN_OR_RETURN(workload, cr::Reconcile(std::move(workload), {}));
  CR_ASSIGN_OR_RETURN(workload, cr::InferAbsentRanks(std::move(workload)));
  CR_ASSIGN_OR_RETURN(const cr::CheckedJob job, cr::CheckJob(std::move(workload)));

  const cr::JobPlan plan = cr::PlanJob(job, cr::Pace::kAsap);
  const cr::RunOptions run = {.backend = cr::BackendChoice::kMpi, .verify = true};
  const cr::LaunchOptions launch = {
      .scratch_directory = std::filesystem::temp_directory_path(),
      .worker_command = {std::filesystem::read_symlink("/proc/self/exe"), kWorkerFlag}};
  CR_ASSIGN_OR_RETURN(auto timings, cr::LaunchAndRun(plan.ranks, run, launch));
  return cr::Analyse(job, plan, run, std::move(timings));
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == kWorkerFlag) return cr::WorkerMain(words[1]);

  const absl::StatusOr<cr::Result> result = Replay(words);
  if (!result.ok()) {
    std::cerr << result.status().message() << '\n';
    return cr::IsInputError(result.status()) ? 2 : 3;
  }
  std::cout << cr::ResultDocument(*result);
  return result->verified.value_or(false) ? 0 : 1;
}
