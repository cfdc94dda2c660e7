#include "trace_schema/link/match/matching.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Routes = std::map<Route, RouteOps>;

void AddMatch(Matching& matching, int32_t communicator, std::span<const CallRef> participants) {
  for (const CallRef ref : participants) {
    matching.match_of_call[ref.rank][ref.call] = static_cast<int32_t>(matching.matches.size());
  }
  matching.matches.push_back({communicator, static_cast<int32_t>(matching.matches.size()),
                              static_cast<int32_t>(matching.participants.size()),
                              static_cast<int32_t>(participants.size())});
  matching.participants.insert(matching.participants.end(), participants.begin(),
                               participants.end());
}

absl::Status NoPartner(const Workload& workload, CallRef ref, int32_t lacking_rank) {
  const RankTrace& trace = workload.ranks[ref.rank];
  return InputError(
      "{} has no partner for a call that {} makes: {}. If the files are whole and from one "
      "run, the job hangs there",
      Describe(workload.ranks[lacking_rank]), Describe(trace),
      DescribeCall(workload, trace, ref.call));
}

absl::Status MatchCollectives(const Workload& workload, Matching& matching) {
  const std::vector<std::vector<MemberCalls>> lists = ListCollectives(workload);
  std::vector<CallRef> participants;
  for (int32_t group = 0; group < std::ssize(lists); ++group) {
    for (size_t position = 0;; ++position) {
      participants.clear();
      int32_t lacking_rank = kNoIndex;
      for (const MemberCalls& member : lists[group]) {
        if (position < member.calls.size()) {
          participants.push_back({member.rank, member.calls[position]});
        } else {
          lacking_rank = member.rank;
        }
      }
      if (participants.empty()) break;
      if (lacking_rank != kNoIndex) return NoPartner(workload, participants.front(), lacking_rank);
      CR_RETURN_IF_ERROR(CheckCollective(workload, participants));
      AddMatch(matching, group, participants);
    }
  }
  return absl::OkStatus();
}

absl::Status PairMessages(const Workload& workload, const Routes& routes, Matching& matching) {
  for (const auto& [route, ops] : routes) {
    const std::vector<GlobalRank>& members = workload.groups[route.group].members;
    const int32_t sender = workload.IndexOf(members[route.from.value()]);
    const int32_t receiver = workload.IndexOf(members[route.to.value()]);
    if (sender == kNoIndex || receiver == kNoIndex) continue;
    const size_t paired = std::min(ops.sends.size(), ops.receives.size());
    for (size_t index = 0; index < paired; ++index) {
      const OpRef send = ops.sends[index];
      const OpRef receive = ops.receives[index];
      CR_RETURN_IF_ERROR(CheckMessage(workload, send, receive));
      const auto message = static_cast<int32_t>(matching.message_ends.size() / 2);
      matching.message_ends.push_back({send, receive.call, message});
      matching.message_ends.push_back({receive, send.call, message});
    }
    if (ops.sends.size() > paired) {
      return InContext(NoPartner(workload, ops.sends[paired].call, receiver), "unpaired send");
    }
    if (ops.receives.size() > paired) {
      return InContext(NoPartner(workload, ops.receives[paired].call, sender), "unpaired recv");
    }
  }
  std::ranges::sort(matching.message_ends, {}, &MessageEnd::own);
  return absl::OkStatus();
}

// Chooses the communicator of each route. Batches are on the group's communicator, and other
// sends and receives on one for the pair. Where batches are unknown, or on gloo, a send must
// not wait behind a receive, so each direction gets its own.
class CommunicatorChooser {
 public:
  CommunicatorChooser(const Workload& workload, const Routes& routes,
                      std::vector<Communicator>& communicators)
      : communicators_(communicators) {
    for (const auto& [route, ops] : routes) {
      bool& one_way = one_way_[PairOf(route)];
      one_way |= workload.groups[route.group].fabric == Fabric::kHost;
      for (const std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
        for (const OpRef ref : *side) {
          one_way |= CallAt(workload, ref.call).batching == Batching::kUnrecorded;
        }
      }
      auto& messages = messages_[Untagged(route)];
      for (size_t index = 0; index < std::min(ops.sends.size(), ops.receives.size()); ++index) {
        messages.emplace_back(ops.sends[index], ops.receives[index]);
      }
    }
    for (auto& [route, messages] : messages_) {
      std::ranges::sort(messages);
      tags_overtake_[route] =
          !std::ranges::is_sorted(messages, {}, &std::pair<OpRef, OpRef>::second);
    }
  }

  // For a message outside any batch.
  int32_t CommunicatorOf(const Route& route) {
    const Route pair = PairOf(route);
    const bool one_way = one_way_[pair];
    if (route.from == route.to) return route.group;
    const Route key = !one_way ? pair : tags_overtake_[Untagged(route)] ? route : Untagged(route);
    const auto [entry, is_new] =
        index_.try_emplace(key, static_cast<int32_t>(communicators_.size()));
    if (is_new) communicators_.push_back({route.group, {pair.from, pair.to}, one_way});
    return entry->second;
  }

 private:
  static Route Untagged(const Route& route) { return {route.group, route.from, route.to}; }
  static Route PairOf(const Route& route) {
    return {route.group, std::min(route.from, route.to), std::max(route.from, route.to)};
  }

  std::vector<Communicator>& communicators_;
  std::map<Route, bool> one_way_;
  std::map<Route, std::vector<std::pair<OpRef, OpRef>>> messages_;
  // Whether messages are received in another order than they were sent.
  std::map<Route, bool> tags_overtake_;
  std::map<Route, int32_t> index_;
};

// `start` and the unmatched calls that messages link to it, one of each rank at most.
std::vector<CallRef> GatherMatch(const Matching& matching, CallRef start) {
  std::vector<CallRef> members = {start};
  absl::flat_hash_set<int32_t> ranks = {start.rank};
  for (size_t next = 0; next < members.size(); ++next) {
    for (const MessageEnd& end : matching.MessageEndsOf(members[next])) {
      if (matching.MatchIndexOf(end.partner) == kNoIndex && ranks.insert(end.partner.rank).second) {
        members.push_back(end.partner);
      }
    }
  }
  std::ranges::sort(members);
  return members;
}

void TieMatches(Matching& matching) {
  const auto root = [&](int32_t match) {
    while (matching.matches[match].tie != match) {
      int32_t& tie = matching.matches[match].tie;
      match = tie = matching.matches[tie].tie;
    }
    return match;
  };
  for (const MessageEnd& end : matching.message_ends) {
    const int32_t own = root(matching.MatchIndexOf(end.own.call));
    const int32_t other = root(matching.MatchIndexOf(end.partner));
    matching.matches[std::max(own, other)].tie = std::min(own, other);
  }
  for (Match& match : matching.matches) match.tie = root(match.tie);
}

void MatchPointToPoint(const Workload& workload, const Routes& routes, Matching& matching) {
  CommunicatorChooser chooser(workload, routes, matching.communicators);
  std::vector<std::pair<CallRef, const Route*>> calls;
  for (const auto& [route, ops] : routes) {
    for (const OpRef send : ops.sends) calls.emplace_back(send.call, &route);
    for (const OpRef receive : ops.receives) calls.emplace_back(receive.call, &route);
  }
  std::ranges::stable_sort(calls, {}, [](const auto& entry) { return entry.first.call; });
  const auto is_batch = [&](CallRef ref) {
    const Call& call = CallAt(workload, ref);
    return call.batching == Batching::kBatched || call.ops.size() > 1;
  };
  for (const auto& [call, route] : calls) {
    if (matching.MatchIndexOf(call) != kNoIndex) continue;
    const bool meets_batch = is_batch(call) || std::ranges::any_of(matching.MessageEndsOf(call),
                                                                   is_batch, &MessageEnd::partner);
    AddMatch(matching, meets_batch ? route->group : chooser.CommunicatorOf(*route),
             GatherMatch(matching, call));
  }
  TieMatches(matching);
}

}  // namespace

std::span<const MessageEnd> Matching::MessageEndsOf(CallRef ref) const {
  const auto call_of = [](const MessageEnd& end) { return end.own.call; };
  const std::span rest(std::ranges::lower_bound(message_ends, ref, {}, call_of),
                       message_ends.end());
  // Most calls have one or two, which a second search of the whole would be slow to find.
  size_t reach = 1;
  while (reach < rest.size() && call_of(rest[reach]) == ref) reach *= 2;
  const auto near = rest.first(std::min(reach, rest.size()));
  return {near.begin(), std::ranges::upper_bound(near, ref, {}, call_of)};
}

int64_t MatchesOfJob(const Workload& workload, const Matching& matching) {
  int64_t count = 0;
  for (const Match& match : matching.matches) {
    count += WeightOfGroup(workload, matching.GroupIndexOf(match));
  }
  return count;
}

absl::StatusOr<Matching> MatchCalls(const Workload& workload) {
  CR_RETURN_IF_ERROR(CheckHeldCalls(workload));
  Matching matching;
  for (int32_t group = 0; group < std::ssize(workload.groups); ++group) {
    matching.communicators.push_back({.group = group});
  }
  size_t calls = 0;
  for (const RankTrace& trace : workload.ranks) {
    calls += matching.match_of_call.emplace_back(trace.calls().size(), kNoIndex).size();
  }
  matching.participants.reserve(calls);
  CR_RETURN_IF_ERROR(MatchCollectives(workload, matching));
  const Routes routes = ListRoutes(workload);
  CR_RETURN_IF_ERROR(PairMessages(workload, routes, matching));
  MatchPointToPoint(workload, routes, matching);
  return matching;
}

}  // namespace commreplay
