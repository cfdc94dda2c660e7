#include "replay/analysis/sampling.h"

#include <algorithm>
#include <set>

#include "fmt/format.h"
#include "replay/analysis/timeline.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// A call explains a slow iteration only if it took at least this part of the delay.
constexpr double kLeastPartOfDelay = 0.5;
// The ranks that one call holds up are as late for their next calls, so the first one counts that
// comes this near to the worst.
constexpr double kNearlyWorst = 0.8;

}  // namespace

std::vector<GlobalRank> ChooseRanks(std::span<const GlobalRank> ranks,
                                    std::span<const GlobalRank> wanted, size_t most) {
  most = std::min(most, ranks.size());
  std::set<GlobalRank> chosen;
  for (const GlobalRank rank : wanted) {
    if (chosen.size() < most / 2 && std::ranges::binary_search(ranks, rank)) chosen.insert(rank);
  }
  const size_t spread = most - chosen.size();
  for (size_t index = 0; index < spread; ++index)
    chosen.insert(ranks[index * ranks.size() / spread]);
  for (size_t index = 0; chosen.size() < most; ++index) chosen.insert(ranks[index]);
  return {chosen.begin(), chosen.end()};
}

std::vector<GlobalRank> SampleRanks(const Result& result, int32_t most) {
  const auto world_size = static_cast<int32_t>(result.ranks.size());
  if (most >= world_size) return {};
  const BySide<std::vector<LateRank>> late = {
      {LateRanksOf(result, RunSide::kRecorded), LateRanksOf(result, RunSide::kReplayed)}};
  std::vector<GlobalRank> wanted;
  for (int32_t place = 0; place < most; ++place) {
    for (const RunSide side : {RunSide::kReplayed, RunSide::kRecorded}) {
      if (place < std::ssize(late[side])) wanted.push_back(late[side][place].rank);
    }
  }
  return ChooseRanks(FirstRanks(world_size), wanted, most);
}

std::optional<DelayedCall> FindDelayedCall(std::span<const CallResult> calls,
                                           std::span<const CallFigures> figures, double delay_us) {
  const auto longest_us = [](const CallFigures& call) {
    return call.transfer_us + call.max_wait_us;
  };
  const auto excess_us = [&](size_t call) {
    return longest_us(figures[call]) - longest_us(calls[call].replayed.value_or(figures[call]));
  };
  double worst_us = 0;
  for (size_t call = 0; call < figures.size(); ++call)
    worst_us = std::max(worst_us, excess_us(call));
  if (delay_us <= 0 || worst_us < kLeastPartOfDelay * delay_us) return std::nullopt;
  int32_t call = 0;
  while (excess_us(call) < kNearlyWorst * worst_us) ++call;
  return DelayedCall{call, figures[call].transfer_us, figures[call].max_wait_us,
                     figures[call].last_to_arrive};
}

Notes SamplingNotes(const Result& result) {
  Notes notes;
  if (!result.sampled_iterations.empty()) {
    AddNote(notes, NoteCode::kIterationsSampled,
            fmt::format("The result keeps the samples of {} of {}, chosen at random. The overall "
                        "step and its series are of all iterations, and the other figures are of "
                        "those samples.",
                        result.iterations.size(), Counted(result.TimedIterations(), "iteration")));
  }
  if (!result.sampled_ranks.empty()) {
    AddNote(
        notes, NoteCode::kRanksSampled,
        fmt::format("The result keeps the start and end of each call for {} of {}, so timelines "
                    "show only those. The figures are of all ranks.",
                    result.sampled_ranks.size(), Counted(std::ssize(result.ranks), "rank")));
  }
  return notes;
}

}  // namespace commreplay
