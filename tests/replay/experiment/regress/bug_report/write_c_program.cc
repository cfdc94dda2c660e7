// write_c_program WORKLOAD PACE RELEASE [OPTION...] prints the C program of a bug report, without
// the many launches that a verdict takes. It has one warm-up and one timed iteration. An option is
// local, window, graph, high or GROUP:FIELD=VALUE. The baseline has none, and is NCCL 2.27.7.

#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/standalone/c_program.h"
#include "replay/experiment/regress/reproducer.h"
#include "replay/experiment/trials/libraries.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

GpuOptions OptionsNamed(std::span<const std::string> words) {
  GpuOptions options;
  for (const std::string& word : words) {
    if (word == "local") options.registration = Registration::kLocal;
    if (word == "window") options.registration = Registration::kWindow;
    if (word == "graph") options.cuda_graph = true;
    if (word == "high") options.priority = StreamPriority::kHigh;
    const std::vector<std::string> parts = absl::StrSplit(word, absl::ByAnyChar(":="));
    if (parts.size() == 3) options.communicator_settings.push_back({parts[0], parts[1], parts[2]});
  }
  return options;
}

absl::Status PrintProgram(std::span<const std::string> words) {
  if (words.size() < 3)
    return InputError("usage: write_c_program WORKLOAD PACE RELEASE [OPTION...]");
  CR_ASSIGN_OR_RETURN(const std::string file, ReadFile(words[0]));
  CR_ASSIGN_OR_RETURN(const CheckedJob job, ReadReproducer(file, /*host_cut=*/0));
  CR_ASSIGN_OR_RETURN(const Pace pace, ChoosePace(words[1], job.workload));
  const JobPlan plan = PlanJob(job, pace);
  const BackendType& nccl = TypeOf(BackendChoice::kNccl);
  CR_ASSIGN_OR_RETURN(
      const CProgram program,
      WriteCProgram({.ranks = plan.ranks,
                     .fabrics = ExpectBackends(plan, BackendChoice::kNccl, &nccl).FabricsOf(nccl),
                     .baseline = {.release = {2, 27, 7}},
                     .candidate = {ParseNcclRelease(words[2]).value_or(NcclRelease{}),
                                   OptionsNamed(words.subspan(3))},
                     .iterations = 1}));
  fmt::print("{}", program.source);
  return absl::OkStatus();
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  const absl::Status status =
      commreplay::PrintProgram(std::vector<std::string>(argv + 1, argv + argc));
  if (!status.ok()) fmt::print(stderr, "{}\n", commreplay::Message(status));
  return status.ok() ? 0 : 1;
}
