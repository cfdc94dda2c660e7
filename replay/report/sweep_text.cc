#include <algorithm>
#include <span>

#include "replay/report/environment_text.h"
#include "replay/report/sweep_report.h"
#include "replay/report/table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

RankEnvironments EnvironmentsOf(const SweepResult& result) {
  RankEnvironments environments;
  for (const RankEnvironment& rank : result.ranks) environments.push_back(&rank);
  return environments;
}

constexpr size_t kSummaryItems = 8;

std::string FormatSweepHeadline(const SweepResult& result, size_t most_wrong_outputs) {
  const SweepSettings& settings = result.settings;
  const std::string ranks = Counted(settings.group_size(), "rank");
  std::string text = Wrapped(
      "", fmt::format("Swept {} with {}: {} {} calls after {} untimed, {}, {}.{}",
                      settings.parallel_groups == 1 ? ranks
                                                    : fmt::format("{} parallel groups of {}",
                                                                  settings.parallel_groups, ranks),
                      DescribeLibraries(EnvironmentsOf(result)), settings.timed_calls,
                      settings.blocking ? "blocking" : "pipelined", settings.warmup_calls,
                      settings.in_place ? "in place" : "out of place",
                      Counted(result.options.iterations, "iteration"),
                      !result.verified   ? ""
                      : *result.verified ? " Data verified."
                                         : " WRONG DATA:"));
  for (size_t index = 0; index < std::min(result.wrong_outputs.size(), most_wrong_outputs);
       ++index) {
    text += Wrapped("  - ", result.wrong_outputs[index]);
  }
  return text;
}

std::string Describe(const Series& series) {
  std::string text(Name(series.call));
  if (series.call.kind != Kind::kBarrier) text += fmt::format(" of {}", Name(series.type));
  if (Info(series.call.kind).reduces) text += fmt::format(", {}", Name(series.reduce_op));
  if (series.call.has_root()) text += fmt::format(", root {}", series.root);
  return text;
}

std::string FormatSeries(std::span<const RowResult> rows) {
  Table table({{"bytes"},
               {"shares", Table::Align::kLeft},
               {"min"},
               {"p50"},
               {"p75"},
               {"p95"},
               {"max"},
               {"mean"},
               {"algbw"},
               {"busbw"},
               {"algorithm", Table::Align::kLeft}});
  const std::string missing(kMissing);
  const auto time = [](double micros) { return fmt::format("{:.2f}", micros); };
  for (const RowResult& row : rows) {
    const auto rate = [&](double Bandwidth::* which) {
      return row.bandwidth ? fmt::format("{:.3f}", (*row.bandwidth).*which) : missing;
    };
    table.AddRow({fmt::format("{}", row.row.size), row.uneven ? "uneven" : missing,
                  time(row.time_us.min), time(row.time_us.p50), time(row.time_us.p75),
                  time(row.time_us.p95), time(row.time_us.max), time(row.mean_us),
                  rate(&Bandwidth::algorithm), rate(&Bandwidth::bus), FormatChoices(row.choices)});
  }
  return fmt::format("\n{}\n{}", Describe(rows.front().row.series), table.Render());
}

std::string FormatLegend(const SweepResult& result) {
  return Wrapped(
      "  ",
      fmt::format("Microseconds a call. Percentiles are of the slowest rank's time, over {}; the "
                  "mean is over all ranks. Bandwidth is in GB/s at p50{}.",
                  result.settings.blocking
                      ? Counted(std::ssize(result.rows.front().samples_us), "call")
                      : Counted(std::ssize(result.rows.front().samples_us), "burst"),
                  result.settings.parallel_groups > 1 ? ", for one group" : ""));
}

}  // namespace

std::string FormatSweep(const SweepResult& result, Detail detail) {
  const size_t most = detail == Detail::kAll ? SIZE_MAX : kSummaryItems;
  std::string text = FormatSweepHeadline(result, most);
  for (auto first = result.rows.begin(); first != result.rows.end();) {
    const auto end = std::find_if(first, result.rows.end(), [&](const RowResult& each) {
      return each.row.series != first->row.series;
    });
    text += FormatSeries({first, end});
    first = end;
  }
  return text + FormatLegend(result) + FormatEnvironment(EnvironmentsOf(result)) +
         FormatNotes(result.notes, most);
}

}  // namespace commreplay
