#include "replay/report/result_text.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fmt/format.h"
#include "replay/report/text/analysis_text.h"
#include "replay/report/text/environment_text.h"
#include "replay/report/text/series_text.h"
#include "replay/report/text/table.h"
#include "replay/report/text/totals_table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;

constexpr size_t kSummaryCalls = 10;
// With more calls than fit, the classes share the screen with them.
constexpr size_t kSummaryRows = 6;
constexpr size_t kSummarySteps = 3;

// The indices of the `most` items with the highest weight, highest first.
template <typename Item, typename Weight>
std::vector<size_t> Worst(const std::vector<Item>& items, size_t most, Weight weight) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t index) { return weight(items[index]); });
  order.resize(std::min(order.size(), most));
  return order;
}

template <typename Row>
double Deviation(const Row& row) {
  return std::abs(row.replayed.value_or(CallFigures()).transfer_us -
                  row.recorded.value_or(CallFigures()).transfer_us);
}

std::string TitleOfRows(std::string_view title, size_t shown, size_t total, bool has_recording) {
  return fmt::format("{}, {} first{}", title, has_recording ? "largest difference" : "slowest",
                     CutNotice(shown, total));
}

// A group of one moves nothing, so its calls come after all others.
template <typename Row>
bool IsOfOneRank(const Result& result, const Row& row) {
  return result.groups[row.call_class.group].size() == 1;
}

Table FigureTable(std::vector<Table::Column> columns) {
  columns.insert(columns.end(), {{"group", Align::kLeft},
                                 {"kind", Align::kLeft},
                                 {"size"},
                                 {"recorded"},
                                 {"replayed"},
                                 {"ratio"},
                                 {"rec wait"},
                                 {"rep wait"},
                                 {"algbw"},
                                 {"busbw"},
                                 {"algo/proto/channels", Align::kLeft},
                                 {"origin", Align::kLeft}});
  return Table(columns);
}

template <typename Row>
void AddFigureRow(const Result& result, const Row& row, std::vector<std::string> cells,
                  bool near_floor, const std::string& origin, Table& table) {
  const Group& group = result.groups[row.call_class.group];
  const auto recorded = [&](double CallFigures::* figure) {
    return row.recorded ? std::optional((*row.recorded).*figure) : std::nullopt;
  };
  const auto replayed = [&](double CallFigures::* figure) {
    return row.replayed ? std::optional((*row.replayed).*figure) : std::nullopt;
  };
  const std::optional<double> transfer_us = replayed(&CallFigures::transfer_us);
  const std::optional<Bandwidth> bandwidth = BandwidthOf(row, RunSide::kReplayed);
  const auto rate = [&](double Bandwidth::* which) {
    return bandwidth ? fmt::format("{:.2f}", (*bandwidth).*which) : std::string(kMissing);
  };
  const bool name_is_shared = std::ranges::count(result.groups, group.name, &Group::name) > 1;
  cells.insert(
      cells.end(),
      {Abbreviated(group.name) + (name_is_shared ? fmt::format("@{}", group.members.front()) : ""),
       std::string(Name(row.call_class.kind)), FormatBytes(row.call_class.size),
       (row.recorded && row.recorded->upper_bound ? "<" : "") +
           FormatTime(recorded(&CallFigures::transfer_us)),
       (near_floor ? "~" : "") + FormatTime(transfer_us), FormatRatio(RatioOf(row)),
       FormatTime(recorded(&CallFigures::mean_wait_us)),
       FormatTime(replayed(&CallFigures::mean_wait_us)), rate(&Bandwidth::algorithm),
       rate(&Bandwidth::bus), FormatChoices(row.choices), origin});
  table.AddRow(std::move(cells));
}

std::string FormatCalls(const Result& result, size_t most, Detail detail) {
  Table table = FigureTable({{"call"}, {"seq"}});
  const std::vector<size_t> shown = Worst(result.calls, most, [&](const CallResult& call) {
    return IsOfOneRank(result, call) ? -1 : Deviation(call);
  });
  for (const size_t index : shown) {
    const CallResult& call = result.calls[index];
    AddFigureRow(result, call,
                 {std::to_string(index),
                  call.sequence ? std::to_string(*call.sequence) : std::string(kMissing)},
                 call.near_timing_floor, OriginCell(call.origin.text(), detail), table);
  }
  return Section(
      TitleOfRows("Calls", shown.size(), result.calls.size(), result.transfer_ratio.has_value()),
      table.Render() +
          "  Transfer time, the members' mean wait for each other, and replayed bandwidth in "
          "GB/s.\n");
}

std::string FormatClasses(const Result& result, size_t most) {
  Table table = FigureTable({{"calls"}});
  const std::vector<size_t> shown = Worst(result.classes, most, [&](const ClassResult& row) {
    return IsOfOneRank(result, row) ? -1 : Deviation(row) * static_cast<double>(row.count);
  });
  for (const size_t index : shown) {
    const ClassResult& row = result.classes[index];
    AddFigureRow(result, row, {std::to_string(row.count)}, false, std::string(kMissing), table);
  }
  return Section(TitleOfRows("Means by group, kind and size", shown.size(), result.classes.size(),
                             result.transfer_ratio.has_value()),
                 table.Render());
}

std::string FormatTotals(const Result& result, size_t most_steps) {
  TotalsTable table("replayed", result.job);
  const Totals recorded = result.recorded.value_or(Totals());
  const bool all_have_times = std::ranges::all_of(result.calls, [&](const CallResult& call) {
    return call.recorded || IsOfOneRank(result, call);
  });
  table.AddTransfer(result.analysis, all_have_times, result.transfer_ratio);
  if (!HasHeadlineStep(result)) return table.Render();
  const size_t steps = result.steps.size();
  table.AddStep(steps, result.step_average, recorded.step_us, {.high = result.replayed.step_us});
  const auto deviation = [](const StepResult& step) {
    return std::abs(step.replayed_us - step.recorded_us.value_or(0));
  };
  for (const size_t index : Worst(result.steps, steps > 1 ? most_steps : 0, deviation)) {
    const StepResult& step = result.steps[index];
    const std::string name = step.number ? fmt::format("  step {}", *step.number) : "  unmarked";
    // The job's own step is known only on average.
    table.Add(name + (result.step_average.counts(step.number) ? "" : ", left out"),
              step.recorded_us, {.high = step.replayed_us}, !result.job.is_known());
  }
  return table.Render();
}

std::string DescribeIterations(const Result& result) {
  if (result.TimedIterations() == 1) return "1 iteration";
  const std::string median = fmt::format("median of {} iterations", result.TimedIterations());
  if (result.sampled_iterations.empty()) return median;
  return fmt::format("{}, and for single steps and calls of a sample of {}", median,
                     result.iterations.size());
}

std::string DescribeReplay(const Result& result, const std::string& libraries) {
  return fmt::format("Replayed {} of {} with {}: {} pace, {}.",
                     Counted(std::ssize(result.calls), "call"),
                     Counted(std::ssize(result.ranks), "rank"), libraries, Name(result.pace),
                     DescribeIterations(result));
}

}  // namespace

std::string FormatResult(const Result& result, Detail detail) {
  const auto most = [&](size_t in_summary) { return MostShown(detail, in_summary); };
  const RankEnvironments environments = EnvironmentsOf(result.ranks);
  std::string text = FormatHeadline(DescribeReplay(result, DescribeLibraries(environments)),
                                    result.verified, result.wrong_outputs, kSummaryRows) +
                     "\n" + FormatTotals(result, most(kSummarySteps));
  if (result.series) text += FormatSeries(result, detail);
  if (HasHeadlineStep(result))
    text += FormatStepParts(result.analysis, Result::kDocument, ", in the middle iteration");
  if (const std::optional<RunAnalysis>& replayed = result.analysis.replayed) {
    if (replayed->breakdown.dimensions.size() > 1)
      text += FormatDimensions(replayed->breakdown, "replayed", detail);
    text += FormatOrigins(replayed->breakdown, "replayed", detail) +
            FormatBandwidthCheck(*replayed, "replayed", detail) +
            FormatLikeGroups(*replayed, "replayed", detail);
  }
  if (const std::optional<RunAnalysis>& recorded = result.analysis.recorded;
      recorded && recorded->like_groups && !recorded->like_groups->slow.empty()) {
    text += FormatLikeGroups(*recorded, "recorded", detail);
  }
  if (result.replayed.transfer_us) {
    const bool has_classes = result.classes.size() < result.calls.size() &&
                             (detail == Detail::kAll || result.calls.size() > kSummaryCalls);
    if (has_classes) text += FormatClasses(result, most(kSummaryRows));
    text += FormatCalls(result, most(has_classes ? kSummaryRows : kSummaryCalls), detail);
  } else if (std::ranges::any_of(result.classes,
                                 [](const ClassResult& row) { return !row.choices.empty(); })) {
    text += FormatClasses(result, most(kSummaryRows));
  }
  text += FormatTransports(result.communicators, detail);
  return WithNotes(text + FormatEnvironment(environments, detail), result.notes, detail);
}

std::string FormatRun(const RunResult& result, Detail detail) {
  const Result* replay = std::get_if<Result>(&result);
  return replay != nullptr ? FormatResult(*replay, detail)
                           : FormatSweep(std::get<SweepResult>(result), detail);
}

}  // namespace commreplay
