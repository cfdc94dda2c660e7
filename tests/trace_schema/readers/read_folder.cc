#include "tests/trace_schema/readers/read_folder.h"

#include <utility>

#include "tests/support/files.h"
#include "trace_schema/link/load.h"

namespace commreplay {

absl::StatusOr<CheckedJob> CheckFolder(const Folder& files, bool salvage) {
  const ScratchDirectory directory;
  for (const auto& [name, contents] : files) directory.Write(name, contents);
  const std::vector<std::string> paths = {directory.path().string()};
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(paths, {.salvage = salvage}));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), {}));
  return CheckJob(std::move(workload));
}

std::string FolderRefusal(const Folder& files) { return Message(CheckFolder(files).status()); }

std::vector<int32_t> AwaitedCalls(const RankTrace& trace) {
  std::vector<int32_t> calls;
  const std::vector<Node>& nodes = trace.program->nodes;
  for (const Node& node : nodes) {
    for (const int32_t cause : node.after) {
      if (!node.is_call() && nodes[cause].is_call()) calls.push_back(nodes[cause].call);
    }
  }
  return calls;
}

}  // namespace commreplay
