#include "replay/report/text/series_text.h"

#include <algorithm>
#include <ctime>
#include <set>
#include <vector>

#include "fmt/chrono.h"
#include "fmt/format.h"
#include "replay/report/text/table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kSummaryWindows = 6;
constexpr size_t kSummarySlowest = 3;

std::string FormatUtc(double unix_time_s) {
  return fmt::format("{:%F %T}", fmt::gmtime(static_cast<std::time_t>(unix_time_s)));
}

std::string DescribeSeries(const StepSeries& series) {
  std::string text = fmt::format("The step has a median of {}, a p99 of {} and a maximum of {}. ",
                                 FormatTime(series.step.median_us), FormatTime(series.p99_us),
                                 FormatTime(series.step.max_us));
  if (series.drift) {
    text += fmt::format("It drifts by {:+.1f}% from the first tenth to the last. ",
                        100 * (*series.drift - 1));
  }
  return text + fmt::format("{} stalled, taking over {} times the median of their window.",
                            Counted(series.step.stalls, "iteration"), kStallFactor);
}

// Evenly spaced from the first to the last, and the slowest.
std::string FormatWindows(const StepSeries& series, size_t most) {
  const size_t total = series.windows.size();
  const size_t spaced = std::min(most, total);
  const auto slowest = std::ranges::max_element(
      series.windows, {}, [](const SeriesWindow& window) { return window.step.median_us; });
  std::set<size_t> shown = {static_cast<size_t>(slowest - series.windows.begin())};
  for (size_t row = 0; row < spaced; ++row)
    shown.insert(row * (total - 1) / std::max<size_t>(spaced - 1, 1));
  Table table({{"iterations"}, {"from, UTC"}, {"min"}, {"median"}, {"max"}, {"stalls"}});
  for (const size_t window : shown) {
    const auto& [first, unix_time_s, step] = series.windows[window];
    table.AddRow({fmt::format("{}-{}", first, first - 1 + step.iterations), FormatUtc(unix_time_s),
                  FormatTime(step.min_us), FormatTime(step.median_us), FormatTime(step.max_us),
                  std::to_string(step.stalls)});
  }
  return Section("The step over time, in windows of iterations" + CutNotice(shown.size(), total),
                 table.Render() + Wrapped("  ", DescribeSeries(series)));
}

std::string FormatSlowest(const Result& result, size_t most) {
  const StepSeries& series = *result.series;
  const size_t shown = std::min(most, series.slowest.size());
  Table table({{"iteration"},
               {"ended, UTC"},
               {"step"},
               {"ratio"},
               {"delayed call", Table::Align::kLeft},
               {"transfer"},
               {"max wait"},
               {"last rank"}});
  for (size_t row = 0; row < shown; ++row) {
    const SlowIteration& slow = series.slowest[row];
    std::vector<std::string> cells = {std::to_string(slow.number), FormatUtc(slow.unix_time_s),
                                      FormatTime(slow.step_us),
                                      FormatRatio(Ratio(slow.step_us, series.step.median_us))};
    if (const std::optional<DelayedCall>& call = slow.delayed) {
      cells.insert(cells.end(), {fmt::format("{} {}", call->call,
                                             Name(result.calls[call->call].call_class.kind)),
                                 FormatTime(call->transfer_us), FormatTime(call->max_wait_us),
                                 std::to_string(call->last_to_arrive.value())});
    } else {
      cells.insert(cells.end(), 4, std::string(kMissing));
    }
    table.AddRow(std::move(cells));
  }
  return Section("Slowest iterations" + CutNotice(shown, series.slowest.size()), table.Render());
}

}  // namespace

std::string FormatSeries(const Result& result, Detail detail) {
  return FormatWindows(*result.series, MostShown(detail, kSummaryWindows)) +
         FormatSlowest(result, MostShown(detail, kSummarySlowest));
}

}  // namespace commreplay
