#include "trace_schema/link/match/call_lists.h"
#include <algorithm>

namespace commreplay {

std::vector<std::vector<MemberCalls>> ListCollectives(const Workload& workload) {
  std::vector<std::vector<MemberCalls>> lists(workload.groups.size());
  for (size_t group = 0; group < lists.size(); ++group) {
    const std::vector<GlobalRank>& members = workload.groups[group].members;
    for (int32_t place = 0; place < std::ssize(members); ++place) {
      const int32_t rank = workload.IndexOf(members[place]);
      if (rank != kNoIndex) lists[group].push_back({rank, GroupRank(place)});
    }
  }
  std::vector<MemberCalls*> of_slot;
  for (const RankTrace& trace : workload.ranks) {
    of_slot.clear();
    for (const auto [group, own_rank] : trace.groups) {
      of_slot.push_back(
          &*std::ranges::lower_bound(lists[group], own_rank, {}, &MemberCalls::own_rank));
    }
    for (int32_t index = 0; index < std::ssize(trace.calls()); ++index) {
      const Call& call = trace.calls()[index];
      if (!call.is_point_to_point()) of_slot[call.group_slot]->calls.push_back(index);
    }
  }
  return lists;
}

bool HasSequences(const Workload& workload, const std::vector<MemberCalls>& members) {
  return std::ranges::all_of(members, [&](const MemberCalls& member) {
    std::optional<int64_t> previous;
    for (const int32_t call : member.calls) {
      const std::optional<int64_t> sequence = CallAt(workload, {member.rank, call}).sequence;
      if (!sequence || sequence < previous) return false;
      previous = sequence;
    }
    return true;
  });
}

std::optional<int64_t> StepNumberOf(const Workload& workload, CallRef ref) {
  const int32_t step = CallAt(workload, ref).step;
  return step == kNoIndex ? std::nullopt : workload.ranks[ref.rank].program->steps[step].number;
}

bool BothRecorded(const Workload& workload, const Route& route) {
  const std::vector<GlobalRank>& members = workload.groups[route.group].members;
  return workload.IndexOf(members[route.from.value()]) != kNoIndex &&
         workload.IndexOf(members[route.to.value()]) != kNoIndex;
}

std::map<Route, RouteOps> ListRoutes(const Workload& workload) {
  std::map<Route, RouteOps> routes;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    const RankTrace& trace = workload.ranks[rank];
    for (int32_t index = 0; index < std::ssize(trace.calls()); ++index) {
      const Call& call = trace.calls()[index];
      if (!call.is_point_to_point()) continue;
      const auto [group, own_rank] = trace.MembershipOf(call);
      for (int32_t number = 0; number < std::ssize(call.ops); ++number) {
        const Op& op = call.ops[number];
        const OpRef ref{{rank, index}, number};
        if (op.kind == Kind::kSend) {
          routes[{group, own_rank, op.root_or_peer, op.tag}].sends.push_back(ref);
        } else {
          routes[{group, op.root_or_peer, own_rank, op.tag}].receives.push_back(ref);
        }
      }
    }
  }
  return routes;
}

}  // namespace commreplay
