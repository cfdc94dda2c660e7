#include "replay/plan/planner.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "replay/plan/buffer_layout.h"
#include "replay/plan/schedule.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/link/empty_shards.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

GroupRank RankInCommunicator(const Communicator& communicator, GroupRank in_group) {
  return communicator.pair.empty() ? in_group
                                   : GroupRank(in_group == communicator.pair.front() ? 0 : 1);
}

PlannedCommunicator PlanCommunicator(const CheckedJob& job, int32_t id, GroupRank own_rank) {
  const Communicator& communicator = job.matching.communicators[id];
  const Group& group = job.workload.groups[communicator.group];
  PlannedCommunicator planned{.id = id,
                              .name = group.name,
                              .own_rank = RankInCommunicator(communicator, own_rank),
                              .fabric = group.fabric};
  if (communicator.pair.empty()) planned.members = group.members;
  for (const GroupRank member : communicator.pair) {
    planned.members.push_back(group.members[member.value()]);
  }
  return planned;
}

// Every member of a communicator takes part in creating it, even one that makes no call on it.
std::vector<std::vector<std::pair<int32_t, GroupRank>>> CommunicatorsOfRanks(
    const CheckedJob& job) {
  std::vector<bool> used(job.matching.communicators.size());
  for (const Match& match : job.matching.matches) used[match.communicator] = true;
  std::vector<std::vector<std::pair<int32_t, GroupRank>>> of_rank(job.workload.ranks.size());
  for (int32_t id = 0; id < std::ssize(used); ++id) {
    if (!used[id]) continue;
    const Communicator& communicator = job.matching.communicators[id];
    const Group& group = job.workload.groups[communicator.group];
    const auto add = [&](GroupRank member) {
      of_rank[group.members[member.value()].value()].emplace_back(id, member);
    };
    std::ranges::for_each(communicator.pair, add);
    for (int32_t member = 0; communicator.pair.empty() && member < group.size(); ++member) {
      add(GroupRank(member));
    }
  }
  return of_rank;
}

PlannedCall PlanCall(const CheckedJob& job, CallRef ref) {
  const Call& call = CallAt(job.workload, ref);
  const Communicator& communicator =
      job.matching.communicators[job.matching.MatchOf(ref).communicator];
  PlannedCall planned{.sequence = call.sequence};
  for (const Op& op : call.ops) {
    planned.ops.push_back({.op = op});
    planned.ops.back().op.tag =
        static_cast<int32_t>((job.matching.MatchIndexOf(ref) + planned.ops.size()) % kTagLimit);
  }
  if (!call.is_point_to_point()) return planned;
  for (const MessageEnd& end : job.matching.MessageEndsOf(ref)) {
    Op& op = planned.ops[end.own.op].op;
    op.root_or_peer = RankInCommunicator(communicator, op.root_or_peer);
    op.tag = end.message % kTagLimit;
  }
  return planned;
}

bool UsesFabric(const CheckedJob& job, Fabric fabric) {
  return std::ranges::any_of(job.matching.matches, [&](const Match& match) {
    return job.workload.groups[job.matching.GroupIndexOf(match)].fabric == fabric;
  });
}

class RankPlanner {
 public:
  RankPlanner(const CheckedJob& job, Pace pace)
      : job_(job),
        pace_(pace),
        offsets_(StartOffsets(job.workload)),
        communicators_(CommunicatorsOfRanks(job)),
        uses_devices_(UsesFabric(job, Fabric::kDevice)),
        uses_hosts_(UsesFabric(job, Fabric::kHost)),
        uses_graphs_(
            std::ranges::any_of(job.matching.participants,
                                [&](CallRef call) { return CallAt(job.workload, call).in_graph; })),
        skips_empty_shards_(SkippedEmptyShards(job.workload)) {}

  // `blocking` says only whether the call is alone on this rank.
  RankPlan Plan(int32_t rank, std::vector<int32_t>& planned_call_of) const {
    const RankTrace& trace = job_.workload.ranks[rank];
    const bool keeps_times = pace_ == Pace::kRecorded || pace_ == Pace::kTimestamps;
    Schedule schedule = ScheduleRank(job_, rank, pace_, offsets_[rank], job_.order);
    const Overlap overlap = FindOverlap(schedule);
    RankPlan plan{.rank = trace.rank,
                  .world_size = job_.workload.world_size,
                  .job_uses_devices = uses_devices_,
                  .start_offset = keeps_times ? offsets_[rank] : Nanos(0),
                  .step_count = static_cast<int32_t>(trace.program->steps.size()),
                  .lanes = std::move(schedule.lanes),
                  .nodes = std::move(schedule.nodes),
                  .job_uses_hosts = uses_hosts_,
                  .job_uses_graphs = uses_graphs_};
    for (const auto& [id, own_rank] : communicators_[rank]) {
      plan.communicators.push_back(PlanCommunicator(job_, id, own_rank));
      plan.communicators.back().skips_empty_shards = skips_empty_shards_;
    }
    plan.arenas.resize(std::ranges::max(overlap.arena_of_lane) + 1);
    planned_call_of.resize(trace.calls().size());
    plan.calls.reserve(trace.calls().size());
    for (size_t index = 0; index < plan.nodes.size(); ++index) {
      PlanNode& node = plan.nodes[index];
      if (node.action != PlanNode::Action::kCall) continue;
      const CallRef ref{rank, node.call};
      node.call = planned_call_of[ref.call] = static_cast<int32_t>(plan.calls.size());
      PlannedCall& call = plan.calls.emplace_back(PlanCall(job_, ref));
      const auto communicator =
          std::ranges::lower_bound(plan.communicators, job_.matching.MatchOf(ref).communicator, {},
                                   &PlannedCommunicator::id);
      call.communicator = static_cast<int32_t>(communicator - plan.communicators.begin());
      call.arena = overlap.arena_of_lane[node.lane];
      call.blocking = !overlap.overlaps_another[index];
      Arena& arena = plan.arenas[call.arena];
      arena = {std::max(arena.size, LayOutBuffers(call, *communicator)), communicator->fabric};
    }
    return plan;
  }

 private:
  const CheckedJob& job_;
  const Pace pace_;
  const std::vector<Nanos> offsets_;
  const std::vector<std::vector<std::pair<int32_t, GroupRank>>> communicators_;
  const bool uses_devices_;
  const bool uses_hosts_;
  const bool uses_graphs_;
  const bool skips_empty_shards_;
};

// The ties of the rank's calls. `places` gives each match's place in CheckedJob::order.
std::vector<int32_t> OwnTiesInOrder(const Matching& matching, int32_t rank,
                                    const std::vector<int32_t>& places) {
  std::vector<int32_t> ties;
  for (const int32_t match : matching.match_of_call[rank])
    ties.push_back(matching.matches[match].tie);
  std::ranges::sort(ties, {}, [&](int32_t tie) { return places[tie]; });
  ties.erase(std::unique(ties.begin(), ties.end()), ties.end());
  return ties;
}

// The size of the arenas that RankPlanner would make of `schedule`.
Bytes SizeOfArenas(const RankTrace& trace, const Schedule& schedule) {
  const std::vector<int32_t> arena_of_lane = FindOverlap(schedule).arena_of_lane;
  RankPlan plan{.arenas = std::vector<Arena>(std::ranges::max(arena_of_lane) + 1)};
  for (const PlanNode& node : schedule.nodes) {
    if (node.action != PlanNode::Action::kCall) continue;
    Bytes& size = plan.arenas[arena_of_lane[node.lane]].size;
    size = std::max(size, SizeOfBuffers(trace.calls()[node.call].ops));
  }
  return TotalArenaSize(plan);
}

int32_t LargestCall(const RankTrace& trace) {
  const auto size = [](const Call& call) {
    Bytes total(0);
    for (const Op& op : call.ops) total += op.input_bytes() + op.output_bytes();
    return total;
  };
  return static_cast<int32_t>(std::ranges::max_element(trace.calls(), {}, size) -
                              trace.calls().begin());
}

// Plans the rank, and adds to `plan` what the other members of its calls must know.
RankPlan AddToOutline(const CheckedJob& job, const RankPlanner& planner, int32_t rank,
                      JobPlan& plan) {
  std::vector<int32_t>& planned_call_of = plan.planned_call_of.emplace_back();
  RankPlan own = planner.Plan(rank, planned_call_of);
  plan.overlaps.resize(job.matching.matches.size());
  for (int32_t index = 0; index < std::ssize(planned_call_of); ++index) {
    const PlannedCall& call = own.calls[planned_call_of[index]];
    const int32_t match = job.matching.MatchIndexOf({rank, index});
    if (!call.blocking) plan.overlaps[match] = true;
    for (size_t op = 0; op < call.ops.size(); ++op) {
      if (call.ops[op].op.per_member && !IsPointToPoint(call.ops[op].op.kind))
        plan.per_member.emplace(match, op);
    }
  }
  return own;
}

// All members must issue a collective alike, though their files may differ in what they show.
void AgreeWithMembers(const CheckedJob& job, const JobPlan& outline, RankPlan& own) {
  const int32_t rank = own.rank.value();
  for (int32_t index = 0; index < std::ssize(own.calls); ++index) {
    PlannedCall& call = own.calls[outline.planned_call_of[rank][index]];
    const int32_t match = job.matching.MatchIndexOf({rank, index});
    call.blocking = !outline.overlaps[match];
    for (size_t op = 0; op < call.ops.size(); ++op)
      call.ops[op].op.per_member |= outline.per_member.contains({match, op});
  }
}

}  // namespace

JobPlan PlanJob(const CheckedJob& job, Pace pace) {
  const RankPlanner planner(job, pace);
  JobPlan plan{.pace = pace};
  for (int32_t rank = 0; rank < std::ssize(job.workload.ranks); ++rank)
    plan.ranks.push_back(AddToOutline(job, planner, rank, plan));
  for (RankPlan& own : plan.ranks) AgreeWithMembers(job, plan, own);
  return plan;
}

JobPlan OutlineJob(const CheckedJob& job, Pace pace) {
  const RankPlanner planner(job, pace);
  JobPlan plan{.pace = pace};
  for (int32_t rank = 0; rank < std::ssize(job.workload.ranks); ++rank)
    AddToOutline(job, planner, rank, plan);
  return plan;
}

RankPlans PlanOnDemand(const CheckedJob& job, const JobPlan& outline) {
  return {job.workload.world_size,
          [&job, &outline, planner = RankPlanner(job, outline.pace)](GlobalRank rank) {
            std::vector<int32_t> planned_call_of;
            RankPlan own = planner.Plan(rank.value(), planned_call_of);
            AgreeWithMembers(job, outline, own);
            return own;
          }};
}

// A whole plan lists every member of the rank's groups, and if isolated, every call of the job.
// Making them all would take the square of the ranks.
MemoryNeed FindNeediestRank(const CheckedJob& job, Pace pace) {
  const bool is_isolated = pace == Pace::kIsolated;
  const std::vector<int32_t> places = PlacesInOrder(job.order);
  const std::vector<int32_t> twins = FindTwins(job.workload, job.matching);
  MemoryNeed need;
  for (int32_t rank = 0; rank < std::ssize(job.workload.ranks); ++rank) {
    if (twins[rank] != rank && !is_isolated) continue;
    const RankTrace& trace = job.workload.ranks[rank];
    const std::vector<int32_t> ties =
        is_isolated ? OwnTiesInOrder(job.matching, rank, places) : std::vector<int32_t>();
    const Bytes size = SizeOfArenas(trace, ScheduleRank(job, rank, pace, Nanos(0), ties));
    if (size > need.size) need = {trace.rank, size, LargestCall(trace)};
  }
  return need;
}

absl::Status CheckMemoryLimit(const CheckedJob& job, const MemoryNeed& need, Bytes limit) {
  if (need.size <= limit) return absl::OkStatus();
  const RankTrace& trace = job.workload.ranks[job.workload.IndexOf(need.rank)];
  return InputError(
      "{} needs {} of memory for buffers, beyond the limit of {}. Its largest call is {}. Raise "
      "--memory-limit, or shrink the calls with --scale-bytes",
      Describe(trace), FormatBytes(need.size), FormatBytes(limit),
      DescribeCall(job.workload, trace, need.largest_call));
}

}  // namespace commreplay
