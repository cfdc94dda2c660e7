#include "replay/experiment/tune/libraries/target.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/experiment/trials/libraries.h"
#include "replay/experiment/tune/libraries/nccl_lists.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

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
    case Kind::kReduce:
    case Kind::kGather:
    case Kind::kScatter:
    case Kind::kSend:
    case Kind::kRecv:
    case Kind::kBarrier:
      break;
  }
  return std::string(Name(operation.kind));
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
              operations.push_back({.kind = MpiBackendType().LoweredKind(planned.op, group).value(),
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

// The two assignments differ where it is not yet known whether the hosts have GPUs.
TuningTarget TargetOn(const JobPlan& plan, const BackendAssignment& for_nccl,
                      const BackendAssignment& for_mpi, const GpuOptions& gpu,
                      VariableMap variables) {
  std::erase_if(variables, [](const auto& entry) { return !IsLibraryVariable(entry.first); });
  TuningTarget target = {.library = {.variables = std::move(variables)}, .gpu = gpu};
  if (TakesNcclSettings(for_nccl.device->traits()))
    target.nccl_kinds = KindsGivenTo(*for_nccl.device, plan, for_nccl);
  const std::vector<Fabric> on_mpi = for_mpi.FabricsOf(MpiBackendType());
  if (!on_mpi.empty()) target.mpi_functions = MpiFunctions(plan, on_mpi);
  return target;
}

// What the ranks had once the library had started, so with what its files and plugins set.
VariableMap VariablesOf(const Measurement& launch) {
  VariableMap variables;
  for (const auto& [name, outcome] : launch.settings) {
    const auto found = launch.environment.find(name);
    if (found == launch.environment.end()) continue;
    const std::string& value = found->second;
    if (outcome == SettingOutcome::kEffective) {
      variables[name] = value;
    } else if (outcome == SettingOutcome::kIgnored && IsNcclList(name)) {
      // A list that steers no call of the trace still holds for the job's other calls.
      variables[name] = value.substr(0, value.rfind(" (no effect)"));
    }
  }
  return variables;
}

std::set<std::string> TransportsOf(const Measurement& launch) {
  std::set<std::string> transports;
  for (const auto& [name, list] : launch.environment) {
    if (!name.starts_with(kTransportName)) continue;
    for (const absl::string_view each : absl::StrSplit(list, ", ")) transports.emplace(each);
  }
  return transports;
}

void AddPlacement(const ClassTime& calls, TuningTarget& target) {
  const Kind kind = calls.id.kind;
  const bool within = calls.group_size > calls.nodes();
  const bool across = calls.nodes() > 1;
  target.hosts = std::max(target.hosts.value_or(1), calls.nodes());
  if (within && !across) target.kinds_on_one_node.insert(kind);
  if (across) target.kinds_across_nodes.insert(kind);
  if (within && across) target.kinds_within_and_across.insert(kind);
}

Screen ScreenFor(const TuningTarget& target, bool given) {
  return [nccl = NcclScreen(target, given), mpi = MpiScreen(target)](const Variant& variant) {
    Screening screening = nccl(variant);
    Screening on_mpi = mpi(variant);
    if (screening.reason.empty()) screening.reason = std::move(on_mpi.reason);
    screening.effective.merge(on_mpi.effective);
    for (const auto& [name, value] : variant.variables) {
      if (!IsLibraryVariable(name)) screening.effective[name] = value;
    }
    return screening;
  };
}

}  // namespace

TuningTarget ExpectTarget(const JobPlan& plan, const RunOptions& options,
                          const VariableMap& variables) {
  return TargetOn(plan, ExpectBackends(plan, options.backend, &NcclBackendType(GpuVendor::kNvidia)),
                  ExpectBackends(plan, options.backend, nullptr), options.gpu, variables);
}

TuningTarget LearnTarget(const JobPlan& plan, const RunOptions& options, const Measurement& first) {
  const BackendTraits& traits = TraitsOf(first.backend);
  const BackendAssignment backends = ExpectBackends(
      plan, options.backend, traits.on_gpus() ? FindBackendType(first.backend) : nullptr);
  TuningTarget target = TargetOn(plan, backends, backends, options.gpu, VariablesOf(first));
  target.library = {first.backend, first.library_path, first.library_version, first.on_mocks,
                    target.library.variables};
  target.gpu.vendor = traits.vendor;
  target.transports = TransportsOf(first);
  for (const auto& [name, outcome] : first.settings) {
    if (outcome == SettingOutcome::kRanksDiffer) target.differing.insert(name);
  }
  for (const ClassTime& each : first.classes) AddPlacement(each, target);
  return target;
}

bool TakesTunerPlugin(const TuningTarget& target) {
  // The first release with an interface that the plugin has.
  constexpr NcclRelease kTunerPlugin{2, 22, 3};
  return target.nccl_kinds && target.gpu.vendor == GpuVendor::kNvidia &&
         ParseNcclRelease(target.library.version) >= kTunerPlugin &&
         std::ranges::any_of(*target.nccl_kinds,
                             [](Kind kind) { return NcclCollectiveName(kind).has_value(); });
}

absl::Status CheckHasDefaultSpace(std::string_view backend) {
  if (HasKnownSettings(TraitsOf(backend))) return absl::OkStatus();
  return InputError(
      "tune knows no settings of the back end {}; name those to try with --vary or --space",
      Printable(backend));
}

Space MakeSpace(std::vector<Factor> given, const TuningTarget& target) {
  const Screen screen = ScreenFor(target, !given.empty());
  const Amendment amend = target.nccl_kinds ? NcclAmendment(target) : nullptr;
  if (!given.empty()) {
    EnableDynamicRules(given);
    return {{.factors = std::move(given)}, target.library.variables, screen, amend};
  }
  SpaceDesign candidates = target.nccl_kinds ? NcclCandidates(target) : MpiCandidates(target);
  return {WithoutRefusedLevels(std::move(candidates), target.library.variables, screen, amend),
          target.library.variables, screen, amend};
}

}  // namespace commreplay
