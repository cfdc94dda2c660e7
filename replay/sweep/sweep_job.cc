#include "replay/sweep/sweep_job.h"

#include <memory>
#include <utility>

#include "trace_schema/model/status.h"
#include "trace_schema/model/workload.h"

namespace commreplay {
namespace {

// One uneven all-to-all changes how its communicator carries out the even ones, so uneven rows
// have a group of their own. A group without calls gets no communicator.
enum Slot : uint8_t { kWorldSlot, kEvenSlot, kUnevenSlot };

constexpr int32_t kCallLane = 1;

Op CollectiveOf(const SweepSettings& settings, const SweepRow& row, GroupRank member, Op op) {
  const int32_t size = settings.group_size();
  const Elements all = op.input;
  Shares uneven = UnevenShares(settings, row);
  const Elements share = uneven.empty() ? all / size : uneven[member.value()];
  const KindInfo& info = Info(op.kind);
  if (info.gathers()) op.input = share;
  if (info.scatters()) op.output = share;
  if (member != op.root_or_peer) {
    if (info.input == Extent::kAllSharesOnRoot) op.input = Elements(0);
    if (info.output == Extent::kAllSharesOnRoot) op.output = Elements(0);
  }
  if (uneven.empty() || info.rooted()) return op;
  if (info.gathers()) {
    op.splits = std::make_shared<const Splits>(Splits{.output = uneven});
  } else if (info.scatters()) {
    op.splits = std::make_shared<const Splits>(Splits{.input = uneven});
  } else if (info.input == Extent::kAllShares) {
    Shares other_side(size, share);
    if (settings.weights_divide_output) std::swap(uneven, other_side);
    SetAllToAllShares(op, std::move(uneven), std::move(other_side));
  }
  return op;
}

Ops OpsOf(const SweepSettings& settings, const SweepRow& row, GroupRank member) {
  const Series& series = row.series;
  const Elements count(row.size.value() / ElementSize(series.type).value());
  if (series.call.kind != Kind::kSend) {
    return {CollectiveOf(settings, row, member,
                         {.kind = series.call.kind,
                          .type = series.type,
                          .reduce_op = series.reduce_op,
                          .reduce_op_assumed = false,
                          .in_place = settings.in_place,
                          .root_or_peer = series.root,
                          .input = count,
                          .output = count})};
  }
  Ops ops;
  for (const auto& [from, to] : MessagesOf(settings, series)) {
    if (from == member) {
      ops.push_back({.kind = Kind::kSend, .type = series.type, .root_or_peer = to, .input = count});
    } else if (to == member) {
      ops.push_back(
          {.kind = Kind::kRecv, .type = series.type, .root_or_peer = from, .output = count});
    }
  }
  return ops;
}

class MemberWriter {
 public:
  MemberWriter(const SweepSettings& settings, GroupRank member)
      : settings_(settings), member_(member) {}

  RowPlace AddRow(const SweepRow& row) {
    const Ops ops = OpsOf(settings_, row, member_);
    const Slot slot = UnevenShares(settings_, row).empty() ? kEvenSlot : kUnevenSlot;
    RowPlace place;
    const auto add_calls = [&](int32_t count) {
      for (int32_t call = 0; call < count && !ops.empty(); ++call) {
        place.calls.push_back(AddCall(slot, ops));
      }
    };
    const int32_t bursts = settings_.blocking ? settings_.timed_calls : 1;
    for (int32_t burst = 0; burst < bursts; ++burst) {
      WaitAndBeginStep();
      if (burst == 0) add_calls(settings_.warmup_calls);
      AddCall(kWorldSlot, {Op{.kind = Kind::kBarrier}});
      place.burst_steps.push_back(WaitAndBeginStep());
      add_calls(settings_.timed_calls / bursts);
    }
    return place;
  }

  Program Take() && { return std::move(program_); }

 private:
  int32_t step() const { return static_cast<int32_t>(program_.steps.size()) - 1; }

  int32_t WaitAndBeginStep() {
    program_.steps.push_back({.number = std::ssize(program_.steps)});
    Node wait{.step = step()};
    if (!program_.nodes.empty() && program_.nodes.back().is_call()) {
      wait.after.push_back(static_cast<int32_t>(program_.nodes.size()) - 1);
    }
    program_.nodes.push_back(std::move(wait));
    return step();
  }

  int32_t AddCall(Slot slot, const Ops& ops) {
    const auto index = static_cast<int32_t>(program_.calls.size());
    Call& call = program_.calls.emplace_back(Call{.ops = ops, .group_slot = slot, .step = step()});
    if (call.is_point_to_point()) call.batching = Batching::kBatched;
    program_.nodes.push_back({.lane = kCallLane, .call = index, .step = step()});
    return index;
  }

  const SweepSettings& settings_;
  const GroupRank member_;
  Program program_{.lanes = {Fabric::kHost, Fabric::kDevice}};
};

std::vector<Group> ParallelGroups(const SweepSettings& settings) {
  std::vector<Group> groups(settings.parallel_groups, Group{.name = "bench"});
  for (const GlobalRank rank : FirstRanks(settings.world_size)) {
    const int32_t group = settings.layout == GroupLayout::kStrided
                              ? rank.value() % settings.parallel_groups
                              : rank.value() / settings.group_size();
    groups[group].members.push_back(rank);
  }
  return groups;
}

Workload WorkloadOf(int32_t world_size, const std::vector<Group>& groups,
                    const std::vector<std::shared_ptr<const Program>>& programs) {
  Workload workload{.world_size = world_size, .groups = groups};
  workload.groups.insert(workload.groups.end(), groups.begin(), groups.end());
  const auto count = static_cast<int32_t>(groups.size());
  if (count > 1) workload.groups.push_back({.name = "world", .members = FirstRanks(world_size)});
  const int32_t world = count > 1 ? 2 * count : 0;
  workload.ranks.resize(world_size);
  for (int32_t group = 0; group < count; ++group) {
    for (int32_t member = 0; member < groups[group].size(); ++member) {
      const GlobalRank rank = groups[group].members[member];
      workload.ranks[rank.value()] = {.rank = rank,
                                      .groups = {{world, GroupRank(rank.value())},
                                                 {group, GroupRank(member)},
                                                 {count + group, GroupRank(member)}},
                                      .program = programs[member]};
    }
  }
  return workload;
}

// A row's calls are all alike, and filling and checking a large one takes far longer than it does.
void CheckOnlyTheLastCallOfEachRow(SweepJob& job) {
  for (const Group& group : job.groups) {
    for (int32_t member = 0; member < group.size(); ++member) {
      const int32_t rank = group.members[member].value();
      for (const RowPlace& place : job.places[member]) {
        for (const int32_t call : place.calls) {
          job.plan.ranks[rank].calls[job.plan.planned_call_of[rank][call]].checked =
              call == place.calls.back();
        }
      }
    }
  }
}

}  // namespace

absl::StatusOr<SweepJob> PlanSweep(Sweep sweep) {
  SweepJob planned{.sweep = std::move(sweep)};
  const SweepSettings& settings = planned.sweep.settings;
  planned.groups = ParallelGroups(settings);
  std::vector<std::shared_ptr<const Program>> programs;
  for (int32_t member = 0; member < settings.group_size(); ++member) {
    MemberWriter writer(settings, GroupRank(member));
    std::vector<RowPlace>& places = planned.places.emplace_back();
    for (const SweepRow& row : planned.sweep.rows) places.push_back(writer.AddRow(row));
    programs.push_back(std::make_shared<const Program>(std::move(writer).Take()));
  }
  Workload workload = WorkloadOf(settings.world_size, planned.groups, programs);
  CR_RETURN_IF_ERROR(InContext(Validate(workload), "the sweep cannot be generated"));
  CR_ASSIGN_OR_RETURN(planned.job, CheckJob(std::move(workload)));
  planned.plan = PlanJob(planned.job, Pace::kAsap);
  CheckOnlyTheLastCallOfEachRow(planned);
  return planned;
}

}  // namespace commreplay
