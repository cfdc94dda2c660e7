// write_soak_jobs SEED writes valid.workload and one FAULT.workload for each fault into the current
// folder. It prints what tools/soak is to expect of them, as tab-separated lines.

#include <fstream>
#include <string>

#include "absl/strings/numbers.h"
#include "tests/soak/faults.h"
#include "tests/soak/features.h"
#include "tests/support/random_job.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

absl::Status Save(const Workload& workload, const std::string& name) {
  CR_ASSIGN_OR_RETURN(const std::string contents, EncodeWorkloadFile(workload));
  std::ofstream file(name + ".workload", std::ios::binary);
  if (file << contents << std::flush) return absl::OkStatus();
  return RunError("cannot write {}.workload", name);
}

absl::Status WriteJobs(uint32_t seed) {
  const std::vector<RankWriter> job = RandomJob(seed, {.varied = true});
  CR_ASSIGN_OR_RETURN(const Workload valid, Linked(job));
  CR_RETURN_IF_ERROR(Save(valid, "valid"));
  for (const RankWriter& rank : job) fmt::print("calls\t{}\n", rank.record.calls.size());
  for (const std::string& feature : FeaturesOf(valid)) fmt::print("feature\t{}\n", feature);
  for (const BrokenJob& broken : BreakInEveryWay(job, seed)) {
    CR_ASSIGN_OR_RETURN(const Workload workload, Linked(broken.ranks));
    CR_RETURN_IF_ERROR(Save(workload, broken.fault));
    fmt::print("fault\t{}\t{}\t{}\n", broken.fault, broken.culprit, broken.diagnosis);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  uint32_t seed = 0;
  const absl::Status status = argc == 2 && absl::SimpleAtoi(argv[1], &seed)
                                  ? commreplay::WriteJobs(seed)
                                  : commreplay::InputError("usage: write_soak_jobs SEED");
  if (!status.ok()) fmt::print(stderr, "{}\n", commreplay::Message(status));
  return status.ok() ? 0 : 1;
}
