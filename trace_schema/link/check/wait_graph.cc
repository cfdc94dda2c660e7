#include "trace_schema/link/check/wait_graph.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// One rank's collectives on a group, or one end of a route. Calls of equal numbers meet.
struct Party {
  int32_t rank = 0;
  // By rising number.
  std::vector<std::pair<int64_t, CallRef>> calls;
};

// A collective or a message that is unfinished on some rank.
struct Meeting {
  // The members' calls that are unfinished.
  std::vector<CallRef> issued;
  // The members that have not issued it, or have older calls to finish first.
  std::vector<int32_t> awaited;
  int32_t finished_by = kNoIndex;
  // Index into WaitGraph::absent_members_.
  size_t absent = 0;
  // One member's end proves that all have taken part, so that it waits for nobody.
  bool all_arrived = false;
  std::optional<CallRef> waiter;
};

struct Waiter {
  // Its unfinished calls, oldest first, each with its meetings.
  std::map<int32_t, std::vector<int32_t>> pending;
  // The calls up to this one have no older call before them.
  int32_t last_oldest = kNoIndex;
  // The calls that hold it up, each with a meeting that awaits others.
  std::vector<std::pair<CallRef, int32_t>> waits;
  std::optional<CallRef> awaited_in;
  bool dumped_early = false;
};

class WaitGraph {
 public:
  explicit WaitGraph(const Workload& workload)
      : workload_(workload), waiters_(workload.ranks.size()) {
    const std::map<Route, RouteOps> routes = ListRoutes(workload);
    const bool peers_known = std::ranges::none_of(routes, [](const auto& entry) {
      return entry.first.from == kUnknownPartner || entry.first.to == kUnknownPartner;
    });
    const bool whole = DumpsAreWhole(workload);
    if (whole && peers_known) AddUnansweredBatches(routes);
    for (int32_t rank = 0; rank < std::ssize(waiters_); ++rank) AddUnfinished(rank);
    const std::vector<std::vector<MemberCalls>> lists = ListCollectives(workload);
    for (size_t group = 0; group < lists.size(); ++group) {
      AddGroup(workload.groups[group], lists[group], whole);
    }
    for (const auto& [route, ops] : routes) AddRoute(route, ops, whole && peers_known);
  }

  Stall Follow() && {
    for (int32_t rank = 0; rank < std::ssize(waiters_); ++rank) FindWaits(rank);
    for (const Meeting& meeting : meetings_) {
      if (meeting.waiter) NoteAwaited(meeting);
    }
    for (int32_t rank = 0; rank < std::ssize(waiters_); ++rank) {
      const Waiter& waiter = waiters_[rank];
      if (!waiter.pending.empty() || !waiter.awaited_in) continue;
      (waiter.dumped_early ? stall_.dumped_early : stall_.never_arrived)
          .push_back({*waiter.awaited_in, rank});
    }
    for (Straggler& straggler : stall_.stragglers) {
      straggler.awaited_in = waiters_[straggler.call.rank].awaited_in;
    }
    for (const int32_t meeting : never_ended_) {
      stall_.never_ended.push_back(meetings_[meeting].issued);
    }
    std::set<GlobalRank> absent;
    for (const size_t list : absent_in_waits_) {
      absent.insert(absent_members_[list].begin(), absent_members_[list].end());
    }
    stall_.without_dump.assign(absent.begin(), absent.end());
    FindChainAndCycle();
    return std::move(stall_);
  }

 private:
  const Call& At(CallRef ref) const { return CallAt(workload_, ref); }
  bool IsPending(CallRef ref) const { return waiters_[ref.rank].pending.contains(ref.call); }
  bool IsOldest(CallRef ref) const { return ref.call <= waiters_[ref.rank].last_oldest; }

  // Where a dump shows no batches, their members count as finished once they are issued. One
  // without a partner is not.
  void AddUnansweredBatches(const std::map<Route, RouteOps>& routes) {
    for (const auto& [route, ops] : routes) {
      if (!BothRecorded(workload_, route)) continue;
      if (workload_.groups[route.group].fabric != Fabric::kDevice) continue;
      const size_t paired = std::min(ops.sends.size(), ops.receives.size());
      for (const OpRef ref :
           std::span(ops.sends.size() > paired ? ops.sends : ops.receives).subspan(paired)) {
        if (At(ref.call).batching != Batching::kUnrecorded) continue;
        waiters_[ref.call.rank].pending.try_emplace(ref.call.call);
      }
    }
  }

  void AddUnfinished(int32_t rank) {
    Waiter& waiter = waiters_[rank];
    const std::vector<Call>& calls = workload_.ranks[rank].calls();
    for (int32_t call = 0; call < std::ssize(calls); ++call) {
      if (calls[call].unfinished) waiter.pending.try_emplace(call);
    }
    // Sends and receives that may be one batch do not wait behind each other.
    for (const auto& [call, meetings] : waiter.pending) {
      const bool may_be_batched = calls[call].batching == Batching::kUnrecorded;
      if (may_be_batched || waiter.last_oldest == kNoIndex) waiter.last_oldest = call;
      if (!may_be_batched) break;
    }
  }

  // Without sequence numbers, calls are counted from the rank's start if the dumps go back so far,
  // and else from the oldest unfinished one.
  void Append(CallRef call, bool from_start, Party& party) const {
    if (from_start || IsPending(call)) party.calls.emplace_back(std::ssize(party.calls), call);
  }

  void AddGroup(const Group& group, const std::vector<MemberCalls>& members, bool from_start) {
    const bool numbered = HasSequences(workload_, members);
    std::vector<Party> parties;
    for (const MemberCalls& member : members) {
      Party& party = parties.emplace_back(Party{.rank = member.rank});
      for (const int32_t index : member.calls) {
        const CallRef call{member.rank, index};
        if (numbered) {
          party.calls.emplace_back(*At(call).sequence, call);
        } else {
          Append(call, from_start, party);
        }
      }
    }
    MarkEarlyDumps(parties);
    AddMeetings(parties, group.members);
  }

  void AddRoute(const Route& route, const RouteOps& ops, bool from_start) {
    const Group& group = workload_.groups[route.group];
    std::vector<Party> parties;
    std::vector<GlobalRank> ends;
    for (const auto& [end, side] : {std::pair(route.from, &ops.sends), {route.to, &ops.receives}}) {
      if (end < GroupRank(0) || end.value() >= group.size()) continue;
      const int32_t rank = workload_.IndexOf(ends.emplace_back(group.members[end.value()]));
      if (rank == kNoIndex) continue;
      Party& party = parties.emplace_back(Party{.rank = rank});
      for (const OpRef ref : *side) Append(ref.call, from_start, party);
    }
    AddMeetings(parties, ends);
  }

  bool Synchronises(CallRef call) const { return Info(At(call).ops.front().kind).synchronises(); }

  void MarkEarlyDumps(const std::vector<Party>& parties) {
    int64_t reached_by_all = -1;
    for (const Party& party : parties) {
      for (const auto& [number, call] : party.calls) {
        if (!IsPending(call) && Synchronises(call)) {
          reached_by_all = std::max(reached_by_all, number);
        }
      }
    }
    for (const Party& party : parties) {
      waiters_[party.rank].dumped_early |=
          !party.calls.empty() && party.calls.back().first < reached_by_all;
    }
  }

  void AddMeetings(const std::vector<Party>& parties, std::vector<GlobalRank> members) {
    std::map<int64_t, int32_t> by_number;
    for (const Party& party : parties) {
      for (const auto& [number, call] : party.calls) {
        if (!IsPending(call)) continue;
        const auto [entry, is_new] =
            by_number.try_emplace(number, static_cast<int32_t>(meetings_.size()));
        if (is_new) meetings_.push_back(MeetingAt(number, parties));
        waiters_[call.rank].pending[call.call].push_back(entry->second);
      }
    }
    std::erase_if(members, [&](GlobalRank rank) { return workload_.IndexOf(rank) != kNoIndex; });
    absent_members_.push_back(std::move(members));
  }

  Meeting MeetingAt(int64_t number, const std::vector<Party>& parties) const {
    Meeting meeting{.absent = absent_members_.size()};
    for (const Party& party : parties) {
      const auto own =
          std::ranges::lower_bound(party.calls, number, {}, &std::pair<int64_t, CallRef>::first);
      if (own == party.calls.end()) {
        meeting.awaited.push_back(party.rank);
      } else if (own->first == number && IsPending(own->second)) {
        meeting.issued.push_back(own->second);
        if (!IsOldest(own->second)) meeting.awaited.push_back(party.rank);
      } else if (meeting.finished_by == kNoIndex) {
        // A dump may list only the unfinished calls, so a later one shows this too.
        meeting.finished_by = party.rank;
      }
    }
    meeting.all_arrived = meeting.finished_by != kNoIndex && !meeting.issued.empty() &&
                          Synchronises(meeting.issued.front());
    return meeting;
  }

  // Later calls may only queue behind a collective. A send or receive can be posted long before it
  // is needed, so the calls after one count too.
  void FindWaits(int32_t rank) {
    Waiter& waiter = waiters_[rank];
    if (waiter.pending.empty() || IsOvertaken(rank) || StopsInItsOldestCall(rank)) return;
    for (const auto& [index, meetings] : waiter.pending) {
      const CallRef call{rank, index};
      for (const int32_t id : meetings) {
        Meeting& meeting = meetings_[id];
        NoteAbsent(call, meeting);
        if (std::ranges::all_of(meeting.awaited, [&](int32_t other) { return other == rank; })) {
          continue;
        }
        waiter.waits.emplace_back(call, id);
        if (!meeting.waiter || IsOldest(call) > IsOldest(*meeting.waiter)) meeting.waiter = call;
      }
      if (!At(call).is_point_to_point()) break;
    }
    if (waiter.waits.empty()) NoteNeverEnded(rank);
  }

  bool IsOvertaken(int32_t rank) {
    for (const auto& [call, meetings] : waiters_[rank].pending) {
      for (const int32_t id : meetings) {
        if (!meetings_[id].all_arrived) continue;
        stall_.stragglers.push_back({{rank, call}, meetings_[id].finished_by});
        return true;
      }
    }
    return false;
  }

  // Whether nobody keeps its oldest call from ending.
  bool StopsInItsOldestCall(int32_t rank) {
    for (const auto& [call, meetings] : waiters_[rank].pending) {
      if (!IsOldest({rank, call})) break;
      for (const int32_t id : meetings) {
        if (!meetings_[id].awaited.empty()) return false;
      }
    }
    NoteNeverEnded(rank);
    return true;
  }

  void NoteNeverEnded(int32_t rank) {
    const auto& [call, meetings] = *waiters_[rank].pending.begin();
    bool explained = false;
    for (const int32_t id : meetings) explained |= NoteAbsent({rank, call}, meetings_[id]);
    if (explained || meetings.empty()) return;
    // Some messages of a batch may have ended, while it waits for the others.
    const auto open = std::ranges::find(meetings, kNoIndex,
                                        [&](int32_t id) { return meetings_[id].finished_by; });
    if (open != meetings.end()) {
      never_ended_.insert(*open);
    } else {
      stall_.stragglers.push_back({{rank, call}, meetings_[meetings.front()].finished_by});
    }
  }

  bool NoteAbsent(CallRef call, const Meeting& meeting) {
    if (absent_members_[meeting.absent].empty()) return false;
    absent_in_waits_.insert(meeting.absent);
    if (!stall_.lacks_dump) stall_.lacks_dump = call;
    return true;
  }

  // Prefers a collective, whose sequence number says more, and a call that queues behind no other.
  void NoteAwaited(const Meeting& meeting) {
    const auto order = [&](CallRef call) {
      return std::pair(At(call).is_point_to_point(), !IsOldest(call));
    };
    for (const int32_t rank : meeting.awaited) {
      std::optional<CallRef>& kept = waiters_[rank].awaited_in;
      if (rank == meeting.waiter->rank) continue;
      if (!kept || order(*meeting.waiter) < order(*kept)) kept = meeting.waiter;
    }
  }

  // Goes backwards from the ranks that wait for nobody. Those that it misses lead into a cycle.
  void FindChainAndCycle() {
    std::vector<std::vector<int32_t>> awaiting(waiters_.size());
    std::vector<std::vector<CallRef>> waiting_in(meetings_.size());
    std::vector<int32_t> reached;
    for (int32_t id = 0; id < std::ssize(meetings_); ++id) {
      if (!meetings_[id].waiter) continue;
      for (const int32_t rank : meetings_[id].awaited) awaiting[rank].push_back(id);
    }
    for (int32_t rank = 0; rank < std::ssize(waiters_); ++rank) {
      if (waiters_[rank].waits.empty()) reached.push_back(rank);
      for (const auto& [call, id] : waiters_[rank].waits) waiting_in[id].push_back(call);
    }
    std::vector<std::optional<RankWait>> onward(waiters_.size());
    for (size_t next = 0; next < reached.size(); ++next) {
      for (const int32_t id : awaiting[reached[next]]) {
        for (const CallRef call : std::exchange(waiting_in[id], {})) {
          if (onward[call.rank]) continue;
          onward[call.rank] = {call, reached[next]};
          reached.push_back(call.rank);
        }
      }
    }
    if (!reached.empty()) {
      for (auto wait = onward[reached.back()]; wait; wait = onward[wait->rank]) {
        stall_.chain.push_back(*wait);
      }
    }
    for (int32_t rank = 0; rank < std::ssize(waiters_); ++rank) {
      if (!waiters_[rank].waits.empty() && !onward[rank]) return FindCycleFrom(rank);
    }
  }

  void FindCycleFrom(int32_t rank) {
    std::vector<int32_t> position(waiters_.size(), kNoIndex);
    std::vector<RankWait>& cycle = stall_.cycle;
    while (position[rank] == kNoIndex) {
      position[rank] = static_cast<int32_t>(cycle.size());
      const auto [call, id] = waiters_[rank].waits.front();
      rank = *std::ranges::find_if(meetings_[id].awaited,
                                   [own = rank](int32_t other) { return other != own; });
      cycle.push_back({call, rank});
    }
    cycle.erase(cycle.begin(), cycle.begin() + position[rank]);
  }

  const Workload& workload_;
  std::vector<Waiter> waiters_;
  std::vector<Meeting> meetings_;
  // For each group and route, the members that have no dump.
  std::vector<std::vector<GlobalRank>> absent_members_;
  std::set<size_t> absent_in_waits_;
  std::set<int32_t> never_ended_;
  Stall stall_;
};

}  // namespace

bool DumpsAreWhole(const Workload& workload) {
  return !HasNote(workload.notes, NoteCode::kDumpBufferFull) &&
         !HasNote(workload.notes, NoteCode::kDumpPartial);
}

Stall FollowWaits(const Workload& workload) { return WaitGraph(workload).Follow(); }

}  // namespace commreplay
