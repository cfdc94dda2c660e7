#include "replay/analysis/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "replay/analysis/figures.h"

namespace commreplay {
namespace {

// As in the figures, a member waits for whatever of its time is not the call's transfer.
std::optional<Nanos> WaitIn(TimeSpan span, const CallResult& call, RunSide side, size_t iteration) {
  const std::optional<CallFigures>& figures = FiguresOf(call, side);
  if (!figures) return std::nullopt;
  const bool has_own = side == RunSide::kReplayed && !call.transfer_samples_us.empty();
  const double transfer_us = has_own ? call.transfer_samples_us[iteration] : figures->transfer_us;
  return span.duration() - std::clamp(Nanos(std::llround(transfer_us * 1e3)), {}, span.duration());
}

template <typename Span>
RankTimeline PlaceRank(const Result& result, const RankResult& rank, RunSide side, size_t iteration,
                       const std::vector<Span>& calls, const std::vector<Span>& steps) {
  const auto forwards = [](TimeSpan span) {
    return TimeSpan{span.start, std::max(span.start, span.end)};
  };
  RankTimeline placed{.inferred = rank.inferred};
  for (size_t index = 0; index < calls.size(); ++index) {
    const std::optional<TimeSpan> time = calls[index];
    if (!time) continue;
    if (placed.calls.empty()) placed.calls.reserve(calls.size() - index);
    const TimeSpan span = forwards(*time);
    placed.calls.push_back({span, rank.calls[index], rank.streams[index],
                            WaitIn(span, result.calls[rank.calls[index]], side, iteration)});
  }
  std::ranges::stable_sort(placed.calls, {},
                           [](const PlacedCall& call) { return call.span.start; });
  for (size_t index = 0; index < steps.size(); ++index) {
    const std::optional<TimeSpan> time = steps[index];
    if (!time) continue;
    placed.steps.push_back(forwards(*time));
    placed.step_numbers.push_back(rank.step_numbers[index]);
  }
  return placed;
}

// The ranks that started a call last. In virtual time, many do so at one instant.
struct LastArrivals {
  Nanos start = Nanos::min();
  int ranks = 0;
  std::map<size_t, int> ranks_by_block;
};

std::vector<LastArrivals> LastToArrive(std::span<const RankTimeline> ranks, size_t calls,
                                       size_t block) {
  std::vector<LastArrivals> by_call(calls);
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const PlacedCall& placed : ranks[rank].calls) {
      LastArrivals& last = by_call[placed.call];
      if (placed.span.start < last.start) continue;
      if (placed.span.start > last.start) last = {.start = placed.span.start};
      if (ranks[rank].inferred) continue;
      ++last.ranks;
      ++last.ranks_by_block[rank / block];
    }
  }
  return by_call;
}

}  // namespace

size_t MedianIteration(const std::vector<Totals>& iterations) {
  std::vector<std::pair<std::optional<double>, size_t>> steps;
  for (const Totals& totals : iterations) steps.emplace_back(totals.step_us, steps.size());
  std::ranges::sort(steps);
  return steps.empty() ? 0 : steps[(steps.size() - 1) / 2].second;
}

RunTimeline TimelineOf(const Result& result) {
  RunTimeline timeline{.iteration = MedianIteration(result.iterations)};
  for (const RankResult& rank : result.ranks) {
    const PassTimings& replayed = rank.passes[timeline.iteration];
    timeline.ranks[RunSide::kRecorded].push_back(PlaceRank(
        result, rank, RunSide::kRecorded, timeline.iteration, rank.recorded, rank.recorded_steps));
    timeline.ranks[RunSide::kReplayed].push_back(PlaceRank(
        result, rank, RunSide::kReplayed, timeline.iteration, replayed.calls, replayed.steps));
  }
  return timeline;
}

std::optional<TimeSpan> ExtentOf(std::span<const RankTimeline> ranks) {
  std::optional<TimeSpan> extent;
  const auto widen = [&](TimeSpan part) {
    const TimeSpan known = extent.value_or(part);
    extent = {std::min(known.start, part.start), std::max(known.end, part.end)};
  };
  for (const RankTimeline& rank : ranks) {
    for (const PlacedCall& call : rank.calls) widen(call.span);
    std::ranges::for_each(rank.steps, widen);
  }
  return extent;
}

std::vector<LateRank> LateRanksOf(const Result& result, RunSide side) {
  LateRanks late;
  for (const CallResult& call : result.calls) {
    if (const std::optional<CallFigures>& figures = FiguresOf(call, side)) late.Add(*figures);
  }
  // The first release stored inferred ranks as the last to arrive.
  std::vector<LateRank> worst = late.WorstFirst();
  std::erase_if(worst, [&](const LateRank& each) {
    const auto index = static_cast<size_t>(each.rank.value());
    return index < result.ranks.size() && result.ranks[index].inferred;
  });
  return worst;
}

std::vector<std::vector<std::optional<double>>> WaitsBetweenRanks(
    std::span<const RankTimeline> ranks, size_t calls, size_t block) {
  const size_t size = (ranks.size() + block - 1) / block;
  const std::vector<LastArrivals> arrivals = LastToArrive(ranks, calls, block);
  std::vector waits_ns(size, std::vector<double>(size));
  std::vector<int> timed_ranks(size);
  std::vector<int> recorded_ranks(size);
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    timed_ranks[rank / block] += !ranks[rank].calls.empty();
    recorded_ranks[rank / block] += !ranks[rank].calls.empty() && !ranks[rank].inferred;
    for (const PlacedCall& placed : ranks[rank].calls) {
      const LastArrivals& last = arrivals[placed.call];
      if (!placed.wait || placed.span.start == last.start) continue;
      for (const auto& [column, count] : last.ranks_by_block) {
        waits_ns[rank / block][column] +=
            static_cast<double>(placed.wait->count()) * count / last.ranks;
      }
    }
  }
  std::vector cells(size, std::vector<std::optional<double>>(size));
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < size; ++column) {
      if (timed_ranks[row] == 0 || recorded_ranks[column] == 0) continue;
      cells[row][column] = std::round(waits_ns[row][column] / timed_ranks[row]) / 1e3;
    }
  }
  return cells;
}

}  // namespace commreplay
