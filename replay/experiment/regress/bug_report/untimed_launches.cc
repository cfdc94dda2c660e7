#include "replay/experiment/regress/bug_report/untimed_launches.h"

#include <map>

#include "replay/analysis/analyse.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/experiment/launch.h"
#include "replay/experiment/trials/resume.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr size_t kLargestDump = 64 << 20;

// For the files that NCCL writes, which are private. Its name is fixed, so that the next run
// removes what a killed one has left.
class DumpFolder {
 public:
  explicit DumpFolder(const std::filesystem::path& parent)
      : path_(std::filesystem::absolute(parent) / ".commreplay-dumps") {
    Remove();
    // If this fails, the dumps are found to be missing.
    std::error_code ignored;
    std::filesystem::create_directory(path_, ignored);
  }
  DumpFolder(const DumpFolder&) = delete;
  DumpFolder& operator=(const DumpFolder&) = delete;
  ~DumpFolder() { Remove(); }

  const std::filesystem::path& path() const { return path_; }

 private:
  void Remove() const {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path path_;
};

absl::StatusOr<std::vector<RankTimings>> LaunchLogged(ResolvedVariant& variant,
                                                      const std::vector<RankPlan>& plans,
                                                      const DumpFolder& dumps,
                                                      const std::string& subsystems) {
  Variables& variables = variant.launch.variables;
  variables["NCCL_DEBUG"] = "INFO";
  variables["NCCL_DEBUG_SUBSYS"] = subsystems;
  variables["NCCL_DEBUG_FILE"] = dumps.path() / "%h.%p.log";
  variant.run.warmup = 0;
  variant.run.iterations = 1;
  variant.run.verify = false;
  variant.launch.scratch_directory = dumps.path().parent_path();
  variant.setup.log = dumps.path().parent_path() / kTrialLogName;
  CR_ASSIGN_OR_RETURN(LaunchEnd end,
                      LaunchWith(variant.setup, EachOf(plans), variant.run, variant.launch));
  return std::move(end.timings);
}

std::vector<RankPlan> PlansWithoutCalls(int32_t ranks) {
  const std::vector<GlobalRank> all = FirstRanks(ranks);
  std::vector<RankPlan> plans;
  plans.reserve(all.size());
  for (const GlobalRank rank : all) {
    plans.push_back(
        {.rank = rank,
         .world_size = ranks,
         .job_uses_devices = true,
         .lanes = {Fabric::kHost},
         .communicators = {{.name = "0", .members = all, .own_rank = GroupRank(rank.value())}},
         .nodes = {{.step = 0}}});
  }
  return plans;
}

PublicLog LogOfFirstRank(const DumpFolder& dumps) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(dumps.path(), absent)) {
    if (entry.path().extension() != ".log") continue;
    PublicLog log = PublicLogOf(ReadFile(entry.path(), kLargestDump).value_or(""));
    if (log.is_of_first_rank) return log;
  }
  return {};
}

}  // namespace

absl::StatusOr<StartUpDumps> DumpStartUp(ResolvedVariant variant, int32_t ranks,
                                         const std::filesystem::path& folder) {
  const DumpFolder dumps(folder);
  const std::filesystem::path topology = dumps.path() / "topology.xml";
  variant.launch.variables["NCCL_TOPO_DUMP_FILE"] = topology;
  variant.launch.variables["NCCL_TOPO_DUMP_FILE_RANK"] = "0";
  GpuOptions& gpu = variant.run.gpu;
  gpu.cuda_graph = false;
  gpu.gap_work = GapWork::kDelay;
  std::erase_if(gpu.communicator_settings, [](const auto& each) { return !each.group.empty(); });
  CR_ASSIGN_OR_RETURN(const std::vector<RankTimings> timings,
                      LaunchLogged(variant, PlansWithoutCalls(ranks), dumps, "INIT,GRAPH,TUNING"));

  const absl::StatusOr<std::string> xml = ReadFile(topology, kLargestDump);
  StartUpDumps found{.topology = xml.ok() ? PublicTopologyOf(*xml) : xml.status(),
                     .log = LogOfFirstRank(dumps)};
  std::map<std::string, size_t> numbers;
  for (const RankTimings& rank : timings) {
    const size_t host = numbers.emplace(rank.environment.host, numbers.size()).first->second;
    found.ranks_of_hosts.resize(numbers.size());
    found.ranks_of_hosts[host].push_back(rank.rank);
  }
  return found;
}

absl::StatusOr<std::vector<ClassTime>> LogChoices(ResolvedVariant variant, const CheckedJob& job,
                                                  const JobPlan& plan,
                                                  const std::filesystem::path& folder) {
  const DumpFolder dumps(folder);
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> timings,
                      LaunchLogged(variant, plan.ranks, dumps, "INIT,TUNING"));
  return MeasurementOf(Analyse(job, plan, variant.run, std::move(timings))).classes;
}

}  // namespace commreplay
