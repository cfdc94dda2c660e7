#include "replay/report/text/analysis_text.h"

#include <algorithm>
#include <cmath>

#include "fmt/ranges.h"
#include "replay/analysis/breakdown.h"
#include "replay/report/text/table.h"
#include "replay/result/experiment/comparison.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;

constexpr size_t kSummaryDimensions = 8;
constexpr size_t kSummaryAnalysisRows = 6;
constexpr size_t kSummaryAwaited = 3;

template <typename Row>
std::span<const Row> FirstOf(const std::vector<Row>& rows, size_t most) {
  return std::span(rows).first(std::min(rows.size(), most));
}

std::vector<Table::Column> WithCallColumns(std::vector<Table::Column> columns) {
  columns.insert(columns.end(), {{"calls"}, {"bytes"}, {"transfer"}, {"exposed"}, {"waiting"}});
  return columns;
}

std::vector<std::string> WithCallCells(std::vector<std::string> cells, const CallsInStep& calls,
                                       bool upper_bound) {
  const std::string mark = upper_bound && calls.transfer_us ? "<" : "";
  constexpr double kMostBytes = 9e18;
  cells.insert(cells.end(), {FormatCallsInStep(calls.calls),
                             FormatBytes(Bytes(std::llround(std::min(calls.bytes, kMostBytes)))),
                             mark + FormatTime(calls.transfer_us), FormatTime(calls.exposed_us),
                             FormatTime(calls.wait_us)});
  return cells;
}

}  // namespace

std::string FormatCallsInStep(double calls) {
  return calls >= 100 ? fmt::format("{:.0f}", calls) : fmt::format("{:.3g}", calls);
}

std::string OriginCell(std::string_view origin, Detail detail) {
  constexpr size_t kHead = 20;
  constexpr size_t kTail = 33;
  if (origin.empty()) return std::string(kMissing);
  if (detail == Detail::kAll || origin.size() <= kHead + kTail + 3) return std::string(origin);
  return fmt::format("{}...{}", origin.substr(0, CharacterBoundary(origin, kHead)),
                     origin.substr(CharacterBoundary(origin, origin.size() - kTail)));
}

std::vector<std::vector<std::string>> StepPartRows(std::span<const NamedBreakdown> all,
                                                   bool shows_change) {
  std::vector<NamedBreakdown> runs;
  std::ranges::copy_if(all, std::back_inserter(runs),
                       [](const auto& run) { return run.breakdown->parts.has_value(); });
  if (runs.size() < (shows_change ? 2 : 1)) return {};
  std::vector<std::vector<std::string>> rows = {{""}};
  for (const NamedBreakdown& run : runs)
    rows.front().insert(rows.front().end(), {run.name, "share"});
  if (shows_change) rows.front().emplace_back("change");
  const auto add = [&](const std::string& name, auto time_of) {
    std::vector<std::string>& row = rows.emplace_back(std::vector{name});
    for (const NamedBreakdown& run : runs) {
      const std::optional<double> time_us = time_of(*run.breakdown);
      const std::optional<double> share = Ratio(time_us, run.breakdown->parts->step_us());
      row.insert(row.end(), {FormatTime(time_us),
                             share ? fmt::format("{:.1f}%", 100 * *share) : std::string(kMissing)});
    }
    if (!shows_change) return;
    const std::optional<double> from = time_of(*runs[0].breakdown);
    const std::optional<double> to = time_of(*runs[1].breakdown);
    row.push_back(from && to ? FormatTimeChange(*to - *from) : std::string(kMissing));
  };
  add("compute", [](const StepBreakdown& each) { return each.parts->compute_us; });
  std::vector<std::string> names;
  bool has_others = false;
  for (const NamedBreakdown& run : runs) {
    for (const DimensionInStep& dimension : run.breakdown->dimensions) {
      if (std::ranges::count(names, dimension.name) > 0) continue;
      has_others |= names.size() == kSummaryDimensions;
      if (!has_others) names.push_back(dimension.name);
    }
  }
  const auto exposed_on = [](auto belongs) {
    return [belongs](const StepBreakdown& each) {
      double total_us = 0;
      for (const DimensionInStep& one : each.dimensions)
        total_us += belongs(one.name) ? one.exposed_us.value_or(0) : 0;
      return total_us;
    };
  };
  for (const std::string& name : names) {
    add("exposed transfer, " + OriginCell(name, Detail::kSummary),
        exposed_on([&](const std::string& each) { return each == name; }));
  }
  if (has_others) {
    add("exposed transfer, others",
        exposed_on([&](const std::string& each) { return std::ranges::count(names, each) == 0; }));
  }
  add("waiting for other ranks", [](const StepBreakdown& each) { return each.parts->wait_us; });
  add("idle", [](const StepBreakdown& each) { return each.parts->idle_us; });
  add("step", [](const StepBreakdown& each) { return each.parts->step_us(); });
  return rows;
}

std::string FormatStepParts(std::span<const NamedBreakdown> runs, std::string_view remark) {
  const std::vector<std::vector<std::string>> rows = StepPartRows(runs, /*shows_change=*/false);
  if (rows.empty()) return "";
  std::vector<Table::Column> columns;
  for (const std::string& heading : rows.front())
    columns.push_back({heading, heading.empty() ? Align::kLeft : Align::kRight});
  Table table(columns);
  for (const auto& row : std::span(rows).subspan(1)) table.AddRow(row);
  const bool hides_waits = runs.front().breakdown->parts && runs.front().breakdown->upper_bound;
  return Section(
      fmt::format("Where a step goes, on the mean rank{}", remark),
      table.Render() + (hides_waits ? "  Some of the recorded transfer may be waiting.\n" : ""));
}

std::string FormatStepParts(const RunAnalyses& analyses, std::string_view document,
                            std::string_view remark) {
  std::vector<NamedBreakdown> runs;
  for (const RunSide side : kSides) {
    if (analyses[side])
      runs.push_back({std::string(NameOfSide(side, document)), &analyses[side]->breakdown});
  }
  return FormatStepParts(runs, remark);
}

std::string FormatDimensions(const StepBreakdown& breakdown, std::string_view run, Detail detail) {
  if (breakdown.dimensions.empty()) return "";
  const size_t most = MostShown(detail, kSummaryDimensions);
  Table table(WithCallColumns({{"dimension", Align::kLeft}, {"groups"}, {"ranks"}}));
  for (const DimensionInStep& row : FirstOf(breakdown.dimensions, most)) {
    table.AddRow(WithCallCells(
        {OriginCell(row.name, detail), std::to_string(row.groups), std::to_string(row.group_size)},
        row, breakdown.upper_bound));
  }
  return Section(fmt::format("By dimension, in a {} step of the mean rank{}", run,
                             CutNotice(most, breakdown.dimensions.size())),
                 table.Render());
}

std::string FormatOrigins(const StepBreakdown& breakdown, std::string_view run, Detail detail) {
  if (breakdown.origins.empty()) return "";
  const std::vector<CallsInStep> origins =
      detail == Detail::kAll ? breakdown.origins : MergeLayers(breakdown.origins);
  const size_t most = MostShown(detail, kSummaryAnalysisRows);
  Table table(WithCallColumns({{"origin", Align::kLeft}}));
  for (const CallsInStep& row : FirstOf(origins, most)) {
    table.AddRow(WithCallCells({row.name.empty() ? "(unknown)" : OriginCell(row.name, detail)}, row,
                               breakdown.upper_bound));
  }
  return Section(fmt::format("By origin, in a {} step of the mean rank{}", run,
                             CutNotice(most, origins.size())),
                 table.Render());
}

std::vector<std::string> ExpectationCells(const std::optional<Expectation>& expected,
                                          double bus_gbps) {
  if (!expected) return {std::string(kMissing), std::string(kMissing)};
  return {fmt::format("{:.2f}", expected->bus_gbps),
          fmt::format("{}{:.0f}%", expected->far_below ? "far below, " : "",
                      100 * bus_gbps / expected->bus_gbps)};
}

std::string DescribeExpectations(const KnownMachine& machine) {
  return fmt::format("Expected is the bus bandwidth of nccl-tests on {}.{}", machine.Describe(),
                     machine.network_gbit ? " Across nodes it is a low estimate." : "");
}

std::string FormatBandwidthCheck(const RunAnalysis& analysis, std::string_view run, Detail detail) {
  if (!analysis.bandwidth) return "";
  const std::vector<BandwidthRow>& rows = analysis.bandwidth->rows;
  // Calls that take a hundredth of the time of the first are not worth a line.
  const auto matters = [&](const BandwidthRow& row) {
    return row.expected.far_below || 100 * row.TimeUs() >= rows.front().TimeUs();
  };
  const size_t most = MostShown(
      detail, std::min<size_t>(kSummaryAnalysisRows, std::ranges::count_if(rows, matters)));
  Table table({{"dimension", Align::kLeft},
               {"kind", Align::kLeft},
               {"ranks"},
               {"nodes"},
               {"size"},
               {"busbw"},
               {"expected"},
               {"reached"}});
  for (const BandwidthRow& row : FirstOf(rows, most)) {
    const std::vector<std::string> expected = ExpectationCells(row.expected, row.bus_gbps);
    const std::string mark = row.lower_bound ? ">" : "";
    table.AddRow(
        {OriginCell(row.dimension, detail), std::string(Name(row.kind)), std::to_string(row.ranks),
         std::to_string(row.nodes), FormatBytes(row.size),
         fmt::format("{}{:.2f}", mark, row.bus_gbps), expected[0], mark + expected[1]},
        row.expected.far_below ? std::optional(Table::Highlight{7, Style::kBad}) : std::nullopt);
  }
  return Section(fmt::format("Bus bandwidth in GB/s, {} against expected{}", run,
                             CutNotice(most, rows.size())),
                 table.Render() + Wrapped("  ", DescribeExpectations(analysis.bandwidth->machine)));
}

std::string FormatLikeGroups(const RunAnalysis& analysis, std::string_view run, Detail detail) {
  if (!analysis.like_groups) return "";
  const LikeGroups& like = *analysis.like_groups;
  std::string text;
  for (const SlowPart& part : FirstOf(like.slow, MostShown(detail, kSummaryAwaited)))
    text += Wrapped("  - ", part.Describe());
  if (like.slow.empty()) {
    text = Wrapped("  ", fmt::format("None of {} is clearly slower than most of its like.",
                                     Counted(like.compared, "group")));
  }
  const bool is_settled =
      !like.slow.empty() &&
      std::ranges::count(like.slow, SlowPart::Sort::kUndecided, &SlowPart::sort) == 0;
  if (!is_settled &&
      std::ranges::any_of(like.groups, [](const auto& group) { return group.hosts.size() > 1; })) {
    text += Wrapped(
        "  ", "For what the job's own groups cannot show, commreplay doctor times pairs of hosts.");
  }
  if (!like.slow.empty() || detail == Detail::kAll) {
    Table table({{"dimension", Align::kLeft},
                 {"ranks", Align::kLeft},
                 {"hosts", Align::kLeft},
                 {"against its like"}});
    for (const GroupBesideItsLike& group :
         FirstOf(like.groups, MostShown(detail, kSummaryAnalysisRows))) {
      table.AddRow({OriginCell(group.dimension, detail), FormatRankList(group.ranks),
                    OriginCell(fmt::to_string(fmt::join(group.hosts, ", ")), Detail::kSummary),
                    FormatRatio(group.ratio)},
                   group.slow ? std::optional(Table::Highlight{3, Style::kBad}) : std::nullopt);
    }
    text += table.Render();
  }
  return Section(fmt::format("Groups beside their like, as {}", run), text);
}

std::string FormatAwaitedRanks(const StepBreakdown& breakdown) {
  std::string text;
  for (const AwaitedRank& rank : FirstOf(breakdown.awaited, kSummaryAwaited)) {
    // A rank that costs a tenth of the worst is not worth a line.
    if (rank.wait_us < breakdown.awaited.front().wait_us / 10) break;
    const std::string calls = FormatCallsInStep(rank.calls);
    text += Wrapped(
        "  - ", fmt::format("Rank {} comes last to {} call{} a step, where a member waits {}.",
                            rank.rank, calls, calls == "1" ? "" : "s", FormatMicros(rank.wait_us)));
  }
  return text;
}

}  // namespace commreplay
