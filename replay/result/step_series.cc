#include "replay/result/step_series.h"

#include "replay/result/run_setup.h"

namespace commreplay {
namespace {

// The year 5138, which any calendar function takes.
constexpr double kLatestUnixTime = 1e11;

void MapUnixTime(Codec& json, double& seconds) {
  json("unix_time_s", seconds);
  json.Require(seconds >= 0 && seconds <= kLatestUnixTime, "unix_time_s");
}

void MapStatistics(Codec& json, StepStatistics& step) {
  json("iterations", step.iterations);
  json.Require(step.iterations >= 1, "iterations");
  MapTime(json, "min_us", step.min_us);
  MapTime(json, "median_us", step.median_us);
  MapTime(json, "mean_us", step.mean_us);
  MapTime(json, "max_us", step.max_us);
  json("stalls", step.stalls);
  json.Require(step.stalls >= 0 && step.stalls <= step.iterations, "stalls");
}

void MapDelayedCall(Codec& json, DelayedCall& delayed, size_t calls) {
  json("call", delayed.call);
  json.Require(static_cast<size_t>(delayed.call) < calls, "call");
  MapTime(json, "transfer_us", delayed.transfer_us);
  MapTime(json, "max_wait_us", delayed.max_wait_us);
  json("last_rank", delayed.last_to_arrive);
}

}  // namespace

void MapSeries(Codec& json, StepSeries& series, size_t calls) {
  MapStatistics(json, series.step);
  MapTime(json, "p99_us", series.p99_us);
  json("drift", series.drift);
  json("windows", series.windows, [&](Codec& entry, SeriesWindow& window) {
    entry("first", window.first);
    MapUnixTime(entry, window.unix_time_s);
    MapStatistics(entry, window.step);
    entry.Require(window.first >= 1 &&
                      window.first - 1 <= int64_t{series.step.iterations} - window.step.iterations,
                  "first");
  });
  json.Require(!series.windows.empty() && series.windows.size() <= kMostSeriesWindows, "windows");
  json("slowest", series.slowest, [&](Codec& entry, SlowIteration& slow) {
    entry("iteration", slow.number);
    MapUnixTime(entry, slow.unix_time_s);
    MapTime(entry, "step_us", slow.step_us);
    entry("delayed", slow.delayed,
          [&](Codec& call, DelayedCall& delayed) { MapDelayedCall(call, delayed, calls); });
  });
  json.Require(series.slowest.size() <= kSlowestIterations, "slowest");
}

}  // namespace commreplay
