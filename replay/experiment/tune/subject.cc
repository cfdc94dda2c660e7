#include "replay/experiment/tune/subject.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/backends/registry/registry.h"
#include "replay/engine/run_options.h"
#include "replay/experiment/trials/library_use.h"

namespace commreplay {
namespace {

bool IsUneven(const Op& op) {
  const auto varies = [](const std::vector<Elements>& shares) {
    return std::ranges::adjacent_find(shares, std::not_equal_to()) != shares.end();
  };
  return (op.splits && (varies(op.splits->input) || varies(op.splits->output))) ||
         (op.kind == Kind::kAllToAll && op.input != op.output);
}

// One collective operation of a communicator, for all its members.
struct MpiOperation {
  Kind kind = Kind::kBarrier;
  bool blocking = false;
  // On any member.
  bool uneven = false;
  int32_t group_size = 0;
};

std::string MpiName(const MpiOperation& operation) {
  switch (operation.kind) {
    case Kind::kAllReduce:
      return "allreduce";
    case Kind::kAllGather:
      return operation.uneven ? "allgatherv" : "allgather";
    case Kind::kReduceScatter:
      return operation.uneven ? "reduce_scatter" : "reduce_scatter_block";
    case Kind::kAllToAll:
      return operation.uneven ? "alltoallv" : "alltoall";
    case Kind::kBroadcast:
      return "bcast";
    default:
      return std::string(Name(operation.kind));
  }
}

std::map<MpiFunction, std::set<int32_t>> MpiFunctions(const JobPlan& plan,
                                                      const std::vector<Fabric>& fabrics) {
  std::map<int32_t, std::vector<MpiOperation>> by_communicator;
  for (const RankPlan& rank : plan.ranks) {
    std::map<int32_t, size_t> seen;
    ForEachSharedCall(
        rank, fabrics, [&](const PlannedCall& call, const PlannedCommunicator& group) {
          std::vector<MpiOperation>& operations = by_communicator[group.id];
          for (const PlannedOp& planned : call.ops) {
            if (IsPointToPoint(planned.op.kind)) continue;
            const size_t index = seen[group.id]++;
            if (index == operations.size()) {
              operations.push_back(
                  {.kind = *TypeOf(BackendChoice::kMpi).LoweredKind(planned.op, group),
                   .blocking = call.blocking,
                   .group_size = group.size()});
            }
            operations[index].uneven |= IsUneven(planned.op);
          }
        });
  }
  std::map<MpiFunction, std::set<int32_t>> functions;
  for (const auto& [id, operations] : by_communicator) {
    for (const MpiOperation& each : operations) {
      functions[{MpiName(each), each.blocking}].insert(each.group_size);
    }
  }
  return functions;
}

Subject SubjectOn(const JobPlan& plan, const FabricAssignment& fabrics, const GpuOptions& gpu,
                  VariableMap variables) {
  std::erase_if(variables, [](const auto& entry) {
    return !IsLibraryVariable(entry.first) || !HoldsOnAllRanks(entry.second);
  });
  Subject subject = {.gpu = gpu, .base = std::move(variables)};
  if (!fabrics.nccl.empty()) subject.nccl_kinds = KindsGivenToNccl(plan, fabrics);
  if (!fabrics.mpi.empty()) subject.mpi_functions = MpiFunctions(plan, fabrics.mpi);
  return subject;
}

}  // namespace

bool IsLibraryVariable(const std::string& name) {
  return LooksLikeNcclVariable(name) || name.starts_with(kMcaPrefix);
}

bool HoldsOnAllRanks(const std::string& value) {
  return !absl::StrContains(value, " (no effect)") && !absl::StrContains(value, " | ");
}

Subject ExpectSubject(const JobPlan& plan, const RunOptions& options,
                      const VariableMap& variables) {
  return SubjectOn(plan,
                   {.nccl = ExpectFabrics(plan, options.backend, /*has_gpu=*/true).nccl,
                    .mpi = ExpectFabrics(plan, options.backend, /*has_gpu=*/false).mpi},
                   options.gpu, variables);
}

Subject LearnSubject(const JobPlan& plan, const RunOptions& options, const Measurement& first) {
  Subject subject = SubjectOn(plan, ExpectFabrics(plan, options.backend, first.backend != "mpi"),
                              options.gpu, first.environment);
  subject.backend = first.backend;
  subject.library_path = first.library_path;
  subject.library_version = first.library_version;
  subject.on_mocks = first.environment.contains("test doubles");
  if (first.backend == "rccl") subject.gpu.vendor = GpuVendor::kAmd;
  for (const ClassTime& each : first.classes) {
    subject.hosts = std::max(subject.hosts.value_or(1), each.group_hosts);
    if (each.group_size > each.group_hosts) subject.kinds_within_hosts.insert(each.id.kind);
  }
  return subject;
}

}  // namespace commreplay
