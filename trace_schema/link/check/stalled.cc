#include "trace_schema/link/check/checks.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

struct RankState {
  // Another rank's unfinished call, which this rank has not issued.
  std::optional<CallRef> awaited_at;
  // It has issued a call that another rank has not.
  bool blocked = false;
  // Others finished a call that needs this rank, and which its dump shows as unfinished or not at
  // all. So it went on after its dump.
  bool dumped_early = false;
};

bool HasUnfinishedCalls(const RankTrace& trace) {
  return std::ranges::any_of(trace.calls(), &Call::unfinished);
}

class StallFinder {
 public:
  explicit StallFinder(const Workload& workload)
      : workload_(workload), states_(workload.ranks.size()) {
    for (const std::vector<MemberCalls>& members : ListCollectives(workload)) AddGroup(members);
    for (const auto& [route, ops] : ListRoutes(workload)) {
      AddMessages(workload.groups[route.group], route.to, ops.sends, ops.receives);
      AddMessages(workload.groups[route.group], route.from, ops.receives, ops.sends);
    }
  }

  absl::Status Verdict() const {
    std::vector<int32_t> awaited;
    std::vector<int32_t> idle;
    for (int32_t rank = 0; rank < std::ssize(states_); ++rank) {
      if (!states_[rank].awaited_at) continue;
      awaited.push_back(rank);
      if (!states_[rank].dumped_early && !HasUnfinishedCalls(workload_.ranks[rank])) {
        idle.push_back(rank);
      }
    }
    if (!idle.empty()) {
      return InputError(
          "the job had stalled: {} never arrived, with no call of {} own outstanding. {}{}Look at "
          "what those ranks were doing. To replay, take the dumps of a healthy run, after a "
          "barrier",
          Named(idle), idle.size() == 1 ? "its" : "their", Details(idle), Downstream());
    }
    const bool is_cycle = !awaited.empty() && std::ranges::all_of(awaited, [&](int32_t rank) {
      return states_[rank].blocked && !states_[rank].dumped_early;
    });
    if (!is_cycle) return absl::OkStatus();
    return InputError(
        "the job had stalled: {} wait for each other in different calls. {}Make them issue their "
        "calls in one order",
        Named(awaited), Details(awaited));
  }

 private:
  const Call& At(const MemberCalls& member, int32_t call) const {
    return CallAt(workload_, {member.rank, call});
  }

  // -1 for a member without calls.
  int64_t LastSequence(const MemberCalls& member) const {
    return member.calls.empty() ? -1 : *At(member, member.calls.back()).sequence;
  }

  void AddGroup(const std::vector<MemberCalls>& members) {
    // The latest call that all members must have issued, since one has finished it.
    int64_t reached_by_all = -1;
    const MemberCalls* furthest = nullptr;
    for (const MemberCalls& member : members) {
      for (const int32_t index : member.calls) {
        const Call& call = At(member, index);
        if (!call.sequence) return;
        if (!call.unfinished && Info(call.ops.front().kind).synchronises()) {
          reached_by_all = std::max(reached_by_all, *call.sequence);
        }
      }
      if (EndsUnfinished(member) && (!furthest || LastSequence(member) > LastSequence(*furthest))) {
        furthest = &member;
      }
    }
    std::optional<int64_t> least;
    for (const MemberCalls& member : members) {
      const int64_t last = LastSequence(member);
      if (last >= 0 && last < reached_by_all + (EndsUnfinished(member) ? 1 : 0)) {
        states_[member.rank].dumped_early = true;
      }
      if (furthest == nullptr || last >= LastSequence(*furthest)) continue;
      least = std::min(least.value_or(last), last);
      Await(member.rank, {furthest->rank, *std::ranges::find_if(furthest->calls, [&](int32_t call) {
                            return At(*furthest, call).unfinished &&
                                   At(*furthest, call).sequence > last;
                          })});
    }
    for (const MemberCalls& member : members) {
      states_[member.rank].blocked |=
          least && EndsUnfinished(member) && LastSequence(member) > least;
    }
  }

  bool EndsUnfinished(const MemberCalls& member) const {
    return !member.calls.empty() && At(member, member.calls.back()).unfinished;
  }

  void AddMessages(const Group& group, GroupRank peer, const std::vector<OpRef>& own,
                   const std::vector<OpRef>& of_peer) {
    if (peer < GroupRank(0) || peer.value() >= group.size()) return;
    const int32_t peer_rank = workload_.IndexOf(group.members[peer.value()]);
    const auto unfinished = [&](OpRef ref) { return CallAt(workload_, ref.call).unfinished; };
    const auto waiting = std::ranges::find_if(own, unfinished);
    if (peer_rank == kNoIndex || waiting == own.end() || own.size() <= of_peer.size() ||
        std::ranges::any_of(of_peer, unfinished)) {
      return;
    }
    states_[waiting->call.rank].blocked = true;
    Await(peer_rank, waiting->call);
  }

  // Keeps the call that comes first on its rank, since later ones only queue behind it, and prefers
  // a collective, whose sequence number says more.
  void Await(int32_t rank, CallRef call) {
    std::optional<CallRef>& kept = states_[rank].awaited_at;
    const auto order = [&](CallRef ref) {
      const std::vector<Call>& calls = workload_.ranks[ref.rank].calls();
      const auto first = std::ranges::find_if(calls, &Call::unfinished) - calls.begin();
      return std::pair(calls[ref.call].is_point_to_point(), ref.call - first);
    };
    if (!kept || order(call) < order(*kept)) kept = call;
  }

  std::string Named(std::span<const int32_t> indices) const {
    std::vector<GlobalRank> ranks;
    for (const int32_t index : indices) ranks.push_back(workload_.ranks[index].rank);
    return FormatRanks(ranks);
  }

  std::string Details(std::span<const int32_t> ranks) const {
    constexpr size_t kMostDetails = 4;
    std::string text;
    for (const int32_t rank : ranks.first(std::min(ranks.size(), kMostDetails))) {
      const CallRef call = *states_[rank].awaited_at;
      const RankTrace& waiter = workload_.ranks[call.rank];
      text +=
          fmt::format("Rank {} waits for {} in {}. ", waiter.rank, Describe(workload_.ranks[rank]),
                      DescribeCall(workload_, waiter, call.call));
    }
    return text;
  }

  std::string Downstream() const {
    const int64_t count = std::ranges::count_if(
        workload_.ranks, [](const RankTrace& trace) { return HasUnfinishedCalls(trace); });
    return fmt::format("That holds up {}. ", Counted(count, "other rank"));
  }

  const Workload& workload_;
  std::vector<RankState> states_;
};

}  // namespace

bool HasUnfinishedCalls(const Workload& workload) {
  return std::ranges::any_of(workload.ranks,
                             [](const RankTrace& trace) { return HasUnfinishedCalls(trace); });
}

absl::Status CheckNotStalled(const Workload& workload) {
  return HasUnfinishedCalls(workload) ? StallFinder(workload).Verdict() : absl::OkStatus();
}

}  // namespace commreplay
