#include "replay/analysis/series_builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <span>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// With fewer, a stall would move the median that it is judged by.
constexpr int64_t kFewestInWindow = 10;
// That leaves 14 bits of a double's fraction, so a bin is at most 0.006% wide.
constexpr int kBitsWithinBin = 38;

double MedianOfWindows(std::span<const SeriesWindow> windows) {
  std::vector<double> medians;
  for (const SeriesWindow& window : windows) medians.push_back(window.step.median_us);
  return *Median(medians);
}

}  // namespace

SeriesBuilder::SeriesBuilder(int32_t iterations)
    : iterations_(iterations),
      windows_(std::clamp<int64_t>(iterations / kFewestInWindow, 1, kMostSeriesWindows)) {}

void SeriesBuilder::Add(double step_us, double unix_time_s) {
  ++added_;
  if (window_us_.empty()) series_.windows.push_back({.first = added_, .unix_time_s = unix_time_s});
  window_us_.push_back(step_us);
  if (added_ == std::ssize(series_.windows) * iterations_ / windows_) CloseWindow();

  Bin& bin = histogram_[std::bit_cast<uint64_t>(step_us) >> kBitsWithinBin];
  bin = {bin.count + 1, bin.total_us + step_us};

  std::vector<SlowIteration>& slowest = series_.slowest;
  slowest.insert(
      std::ranges::upper_bound(slowest, step_us, std::greater(), &SlowIteration::step_us),
      {added_, unix_time_s, step_us});
  if (slowest.size() > kSlowestIterations) slowest.pop_back();
}

void SeriesBuilder::CloseWindow() {
  const double median_us = *Median(window_us_);
  const auto has_stalled = [&](double step_us) { return step_us > kStallFactor * median_us; };
  series_.windows.back().step = {
      .iterations = static_cast<int32_t>(window_us_.size()),
      .min_us = std::ranges::min(window_us_),
      .median_us = median_us,
      .mean_us = *Mean(window_us_),
      .max_us = std::ranges::max(window_us_),
      .stalls = static_cast<int32_t>(std::ranges::count_if(window_us_, has_stalled))};
  window_us_.clear();
}

double SeriesBuilder::StepAt(int64_t place) const {
  auto bin = histogram_.begin();
  for (; place >= bin->second.count; ++bin) place -= bin->second.count;
  return bin->second.total_us / static_cast<double>(bin->second.count);
}

double SeriesBuilder::QuantileOfAll(double fraction) const {
  const double place = fraction * (added_ - 1);
  const double below = std::floor(place);
  return std::lerp(StepAt(std::llround(below)), StepAt(std::llround(std::ceil(place))),
                   place - below);
}

StepSeries SeriesBuilder::Finish() && {
  const std::span<const SeriesWindow> windows = series_.windows;
  StepStatistics& all = series_.step;
  all = {
      .iterations = added_, .min_us = windows.front().step.min_us, .median_us = QuantileOfAll(0.5)};
  for (const SeriesWindow& window : windows) {
    all.min_us = std::min(all.min_us, window.step.min_us);
    all.mean_us += window.step.mean_us * window.step.iterations / added_;
    all.max_us = std::max(all.max_us, window.step.max_us);
    all.stalls += window.step.stalls;
  }
  series_.p99_us = QuantileOfAll(0.99);
  if (windows.size() >= 10) {
    const size_t tenth = (windows.size() + 9) / 10;
    series_.drift =
        Ratio(MedianOfWindows(windows.last(tenth)), MedianOfWindows(windows.first(tenth)));
  }
  return std::move(series_);
}

Notes SeriesNotes(const StepSeries& series) {
  const auto median_us = [](const SeriesWindow& window) { return window.step.median_us; };
  const auto [fastest, slowest] = std::ranges::minmax(series.windows, {}, median_us);
  std::vector<SeriesWindow> slow = series.windows;
  const double most_us = kStallFactor * median_us(fastest);
  std::erase_if(slow, [&](const SeriesWindow& window) { return median_us(window) <= most_us; });
  if (slow.empty() || most_us == 0) return {};
  return {MakeNote(
      NoteCode::kSlowPeriod,
      fmt::format("The run did not hold its speed. In {} of {} windows, between iterations {} and "
                  "{}, the median step is over {} times that of the fastest window, and at most "
                  "{:.1f} times. The overall step, which is a median, may not show that.",
                  slow.size(), series.windows.size(), slow.front().first,
                  slow.back().first - 1 + slow.back().step.iterations, kStallFactor,
                  median_us(slowest) / median_us(fastest)))};
}

}  // namespace commreplay
