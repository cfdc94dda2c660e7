#include "trace_schema/model/workload.h"

#include <algorithm>
#include <functional>
#include <set>
#include <string_view>

#include "trace_schema/model/folding.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

template <typename List>
bool IsIndex(int64_t index, const List& list) {
  return index >= 0 && index < std::ssize(list);
}

bool IsTime(Nanos time) { return time >= -kMaxDuration && time <= kMaxDuration; }

bool IsSpan(const std::optional<TimeSpan>& span) {
  return !span || (IsTime(span->start) && IsTime(span->end) && span->start <= span->end);
}

absl::Status Require(bool holds, std::string_view fault) {
  return holds ? absl::OkStatus() : InputError("{}", fault);
}

absl::Status ValidateCall(const Call& call) {
  CR_RETURN_IF_ERROR(Require(!call.ops.empty(), "a call has no operations"));
  for (const Op& op : call.ops) {
    CR_RETURN_IF_ERROR(ValidateSizes(op));
    CR_RETURN_IF_ERROR(Require(IsPointToPoint(op.kind) == call.is_point_to_point(),
                               "a call mixes collectives with sends or receives"));
    const bool splits_input = op.splits && !op.splits->input.empty();
    const bool splits_output = op.splits && !op.splits->output.empty();
    CR_RETURN_IF_ERROR(Require((!splits_input || Info(op.kind).input == Extent::kAllShares) &&
                                   (!splits_output || Info(op.kind).output == Extent::kAllShares),
                               "an operation has splits where it has no shares"));
  }
  const bool is_plain_all_to_all = call.ops.size() == 1 && call.ops.front().kind == Kind::kAllToAll;
  CR_RETURN_IF_ERROR(Require(!call.splits_unrecorded || is_plain_all_to_all,
                             "a call other than an all_to_all lacks its splits"));
  return Require(IsTime(call.issued) && IsSpan(call.work), "a call has impossible times");
}

absl::Status ValidateProgram(const Program& program) {
  CR_RETURN_IF_ERROR(Require(
      !program.lanes.empty() && program.lanes.front() == Fabric::kHost && !program.steps.empty(),
      "a program lacks its host lane or a step"));
  CR_RETURN_IF_ERROR(Require(std::ranges::all_of(program.steps, IsSpan, &Step::span),
                             "a step has impossible times"));
  int32_t calls = 0;
  int32_t steps = 0;
  double total_us = 0;
  for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
    const Node& node = program.nodes[index];
    const bool has_lane = node.is_call() ? node.lane == kCommunicatorLane ||
                                               (node.lane > 0 && IsIndex(node.lane, program.lanes))
                                         : IsIndex(node.lane, program.lanes);
    const bool starts_step = node.step == steps && node.lane == kProgramHostLane;
    steps += starts_step;
    total_us += ToMicros(node.duration);
    CR_RETURN_IF_ERROR(Require(has_lane && (node.step == kNoIndex || node.step == steps - 1) &&
                                   (!node.is_call() || node.call == calls++),
                               "a node is on no lane, or out of order"));
    CR_RETURN_IF_ERROR(Require(node.duration >= Nanos(0) && total_us <= ToMicros(kMaxDuration),
                               "the gaps are negative, or pass the limit of 30 days"));
    CR_RETURN_IF_ERROR(
        Require(node.recording_cost >= Nanos(0) && node.recording_cost <= node.duration,
                "recording cost a gap more than its length"));
    for (const int32_t earlier : node.after) {
      CR_RETURN_IF_ERROR(Require(
          earlier >= 0 && earlier < index && program.nodes[earlier].lane != kProgramHostLane,
          "a node follows one that it cannot"));
    }
  }
  CR_RETURN_IF_ERROR(
      Require(calls == std::ssize(program.calls) && steps == std::ssize(program.steps),
              "a call or step has no node"));
  for (const Call& call : program.calls) CR_RETURN_IF_ERROR(ValidateCall(call));
  return absl::OkStatus();
}

absl::Status ValidateMemberships(const Workload& workload, const RankTrace& trace) {
  for (const auto& [group, own_rank] : trace.groups) {
    CR_RETURN_IF_ERROR(Require(IsIndex(group, workload.groups) &&
                                   IsIndex(own_rank.value(), workload.groups[group].members) &&
                                   workload.groups[group].members[own_rank.value()] == trace.rank,
                               "a rank uses a group that it is not in"));
  }
  return absl::OkStatus();
}

absl::Status ValidateFabrics(const Workload& workload, const RankTrace& trace) {
  const Program& program = *trace.program;
  const auto fabric_of = [&](const Node& node) {
    return node.is_call() ? workload.GroupOf(trace, program.calls[node.call]).fabric
                          : program.lanes[node.lane];
  };
  for (const Node& node : program.nodes) {
    CR_RETURN_IF_ERROR(
        Require(!node.is_call() || IsIndex(program.calls[node.call].group_slot, trace.groups),
                "a call has no group"));
    if (node.lane == kProgramHostLane) continue;
    const Fabric fabric = fabric_of(node);
    CR_RETURN_IF_ERROR(Require(
        (node.lane == kCommunicatorLane || program.lanes[node.lane] == fabric) &&
            std::ranges::all_of(
                node.after,
                [&](int32_t earlier) { return fabric_of(program.nodes[earlier]) == fabric; }),
        "a node mixes GPU and CPU lanes"));
  }
  return absl::OkStatus();
}

// Ranks with one program and the same fabrics in its slots are validated once.
absl::Status ValidateRanks(const Workload& workload) {
  for (const RankTrace* trace : workload.DistinctPrograms()) {
    CR_RETURN_IF_ERROR(ValidateProgram(*trace->program));
  }
  std::set<std::pair<const Program*, std::vector<Fabric>>> validated;
  std::pair<const Program*, std::vector<Fabric>> key;
  for (const RankTrace& trace : workload.ranks) {
    CR_RETURN_IF_ERROR(ValidateMemberships(workload, trace));
    key.first = trace.program.get();
    key.second.clear();
    for (const Membership& each : trace.groups) {
      key.second.push_back(workload.groups[each.group].fabric);
    }
    if (validated.insert(key).second) CR_RETURN_IF_ERROR(ValidateFabrics(workload, trace));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Validate(const Workload& workload) {
  const auto is_rank = [&](GlobalRank rank) {
    return rank >= GlobalRank(0) && rank < GlobalRank(workload.world_size);
  };
  if (workload.world_size > kMaxRanks) {
    return InputError("it passes the limit of {} ranks", kMaxRanks);
  }
  CR_RETURN_IF_ERROR(Require(
      !workload.ranks.empty() && std::ranges::all_of(workload.ranks, is_rank, &RankTrace::rank) &&
          std::ranges::adjacent_find(workload.ranks, std::greater_equal(), &RankTrace::rank) ==
              workload.ranks.end(),
      "its ranks are missing, out of order or beyond the job"));
  const OwnStep& own = workload.own_step;
  const double cut = own.fitted_cut.value_or(0);
  CR_RETURN_IF_ERROR(Require(own.length >= Nanos(0) && IsTime(own.length) && own.low <= own.high &&
                                 own.low.value_or(Nanos(0)) >= Nanos(0) &&
                                 IsTime(own.high.value_or(Nanos(0))) && cut >= kLeastCut &&
                                 cut <= kWholeCut,
                             "the job's own step is impossible"));
  for (const Group& group : workload.groups) {
    std::vector<GlobalRank> sorted = group.members;
    std::ranges::sort(sorted);
    CR_RETURN_IF_ERROR(Require(!sorted.empty() &&
                                   std::ranges::adjacent_find(sorted) == sorted.end() &&
                                   std::ranges::all_of(sorted, is_rank),
                               "a group's members are missing, repeated or beyond the job"));
  }
  CR_RETURN_IF_ERROR(ValidateRanks(workload));
  if (workload.CallCount() <= kMaxCallsPerJob) return absl::OkStatus();
  const std::optional<Workload> folded = FoldIfLarge(workload);
  return CheckHeldCalls(folded ? *folded : workload);
}

}  // namespace commreplay
