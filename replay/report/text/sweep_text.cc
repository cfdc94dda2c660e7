#include <algorithm>
#include <span>

#include "replay/report/result_text.h"
#include "replay/report/text/analysis_text.h"
#include "replay/report/text/environment_text.h"
#include "replay/report/text/table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kSummaryItems = 8;

std::string DescribeSweep(const SweepResult& result, const std::string& libraries) {
  const SweepSettings& settings = result.settings;
  const std::string groups = settings.parallel_groups == 1
                                 ? ""
                                 : fmt::format("{} parallel groups of ", settings.parallel_groups);
  return fmt::format("Swept {}{} with {}: {} {} calls after {} untimed, {}, {}.", groups,
                     Counted(settings.group_size(), "rank"), libraries, settings.timed_calls,
                     settings.blocking ? "blocking" : "pipelined", settings.warmup_calls,
                     settings.in_place ? "in place" : "out of place",
                     Counted(result.options.iterations, "iteration"));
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
               {"expected"},
               {"reached"},
               {"algorithm", Table::Align::kLeft}});
  const std::string missing(kMissing);
  const auto time = [](double micros) { return fmt::format("{:.2f}", micros); };
  for (const RowResult& row : rows) {
    const auto rate = [&](double Bandwidth::* which) {
      return row.bandwidth ? fmt::format("{:.3f}", (*row.bandwidth).*which) : missing;
    };
    const std::vector<std::string> expected =
        ExpectationCells(row.expected, row.bandwidth.value_or(Bandwidth()).bus);
    table.AddRow({fmt::format("{}", row.row.size), row.uneven ? "uneven" : missing,
                  time(row.time_us.min), time(row.time_us.p50), time(row.time_us.p75),
                  time(row.time_us.p95), time(row.time_us.max), time(row.mean_us),
                  rate(&Bandwidth::algorithm), rate(&Bandwidth::bus), expected[0], expected[1],
                  FormatChoices(row.choices)});
  }
  return Section(Describe(rows.front().row.series), table.Render());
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
  const RankEnvironments environments = EnvironmentsOf(result.ranks);
  std::string text =
      FormatHeadline(DescribeSweep(result, DescribeLibraries(environments)), result.verified,
                     result.wrong_outputs, MostShown(detail, kSummaryItems));
  for (auto first = result.rows.begin(); first != result.rows.end();) {
    const auto end = std::find_if(first, result.rows.end(), [&](const RowResult& each) {
      return each.row.series != first->row.series;
    });
    text += FormatSeries({first, end});
    first = end;
  }
  text += FormatLegend(result) +
          (result.machine ? Wrapped("  ", DescribeExpectations(*result.machine)) : "") +
          FormatTransports(result.communicators, detail);
  return WithNotes(text + FormatEnvironment(environments), result.notes, detail);
}

}  // namespace commreplay
