#include "trace_schema/link/check/checks.h"

#include <algorithm>
#include <optional>
#include <string>

#include "trace_schema/link/check/walk.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr size_t kMaxWaitsShown = 6;

// The earliest call that a rank is stuck in. Whatever else it waits for lies behind such a call.
std::optional<CallRef> StuckCall(const Workload& workload, const Walk& walk, int32_t rank) {
  for (int32_t call = 0; call < std::ssize(workload.ranks[rank].calls()); ++call) {
    if (walk.HasArrived({rank, call}) && !walk.HasFinished({rank, call})) {
      return CallRef{rank, call};
    }
  }
  return std::nullopt;
}

int32_t MissingRank(const Matching& matching, const Walk& walk, CallRef call) {
  for (const MessageEnd& end : matching.MessageEndsOf(call)) {
    if (!walk.HasArrived(end.partner)) return end.partner.rank;
  }
  return std::ranges::find_if_not(matching.ParticipantsOf(matching.MatchOf(call)),
                                  [&](CallRef member) { return walk.HasArrived(member); })
      ->rank;
}

absl::Status DescribeCycle(const Workload& workload, const Matching& matching, const Walk& walk,
                           CallRef stuck) {
  std::vector<CallRef> chain;
  std::vector<int32_t> position_of_rank(workload.ranks.size(), kNoIndex);
  while (position_of_rank[stuck.rank] == kNoIndex) {
    position_of_rank[stuck.rank] = static_cast<int32_t>(chain.size());
    chain.push_back(stuck);
    stuck = *StuckCall(workload, walk, MissingRank(matching, walk, stuck));
  }
  const std::span<const CallRef> cycle = std::span(chain).subspan(position_of_rank[stuck.rank]);
  std::string waits;
  for (const CallRef call : cycle.first(std::min(cycle.size(), kMaxWaitsShown))) {
    const RankTrace& trace = workload.ranks[call.rank];
    waits += fmt::format("{}{} waits for rank {} in {}", waits.empty() ? "" : "; ", Describe(trace),
                         workload.ranks[MissingRank(matching, walk, call)].rank,
                         DescribeCall(workload, trace, call.call));
  }
  if (cycle.size() > kMaxWaitsShown) {
    waits += fmt::format("; and so on through {} ranks", cycle.size());
  }
  return InputError("deadlock: {}. The ranks must issue these calls in one order, or as one batch",
                    waits);
}

}  // namespace

absl::StatusOr<std::vector<int32_t>> OrderWithoutDeadlock(const Workload& workload,
                                                          const Matching& matching) {
  std::vector<int32_t> order;
  std::vector<std::optional<Nanos>> started(matching.matches.size());
  Walk walk(workload, matching);
  walk.Advance([&](const Walk::Exchange& exchange) {
    if (!started[exchange.match]) {
      started[exchange.match] = exchange.all_arrived;
      order.push_back(exchange.match);
    }
    walk.Finish(exchange.call, exchange.all_arrived);
  });
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    if (const std::optional<CallRef> stuck = StuckCall(workload, walk, rank)) {
      return DescribeCycle(workload, matching, walk, *stuck);
    }
  }
  std::ranges::stable_sort(order, {}, [&](int32_t match) { return *started[match]; });
  return order;
}

std::vector<int32_t> PlacesInOrder(const std::vector<int32_t>& order) {
  std::vector<int32_t> places(order.size());
  for (int32_t place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

}  // namespace commreplay
