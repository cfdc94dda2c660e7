#ifndef COMMREPLAY_REPLAY_ANALYSIS_TIMELINE_H_
#define COMMREPLAY_REPLAY_ANALYSIS_TIMELINE_H_

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "replay/result/result.h"

namespace commreplay {

// One value for the recording, and one for the replay.
template <typename T>
struct BySide {
  std::array<T, std::size(kSides)> values{};

  T& operator[](RunSide side) { return values[static_cast<size_t>(side)]; }
  const T& operator[](RunSide side) const { return values[static_cast<size_t>(side)]; }
};

// One rank's part in a call.
struct PlacedCall {
  TimeSpan span;
  // Indices into Result::calls and RankResult::stream_names.
  int32_t call = 0;
  int32_t stream = 0;
  // The first part of the span; the rest is the transfer. Absent if that has no time.
  std::optional<Nanos> wait;
};

struct RankTimeline {
  // By start.
  std::vector<PlacedCall> calls;
  // From each step's start on the host to the end of its work, so they may overlap.
  std::vector<TimeSpan> steps;
  std::vector<std::optional<int64_t>> step_numbers;
  bool inferred = false;
};

// When each rank's calls and steps ran, in the recording and in one iteration of the replay.
struct RunTimeline {
  // The median one.
  size_t iteration = 0;
  // By rank.
  BySide<std::vector<RankTimeline>> ranks;
};

// That with the median step; of two, the faster.
size_t MedianIteration(const std::vector<Totals>& iterations);

RunTimeline TimelineOf(const Result& result);

// From the first start to the last end. Absent if nothing has a time.
std::optional<TimeSpan> ExtentOf(std::span<const RankTimeline> ranks);

// Worst first.
std::vector<LateRank> LateRanksOf(const Result& result, RunSide side);

// How long the mean rank of each row waited for the ranks of each column, which came last, in
// microseconds. Each has `block` ranks. A cell is absent if either lacks times, or
// if the column has only inferred ranks.
std::vector<std::vector<std::optional<double>>> WaitsBetweenRanks(
    std::span<const RankTimeline> ranks, size_t calls, size_t block);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_TIMELINE_H_
