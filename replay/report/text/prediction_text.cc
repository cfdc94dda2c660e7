#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "replay/report/prediction_report.h"
#include "replay/report/text/analysis_text.h"
#include "replay/report/text/table.h"
#include "replay/report/text/totals_table.h"
#include "replay/result/experiment/comparison.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;
using Work = PathSegment::Work;

constexpr size_t kSummaryTransfers = 3;
constexpr double kNoticeableHeadroom = 0.01;

std::string AtWhichEnd(const Prediction& prediction) {
  return prediction.predicted_step_us.differ() || prediction.free_communication_step_us.differ()
             ? ", at the high end"
             : "";
}

std::string FormatHeadroom(const Prediction& prediction) {
  const auto& [least, most] = prediction.job_headroom;
  if (!least || !most) return "";
  // A bound is rounded outwards.
  const double most_percent = std::max(std::ceil(1000 * *most), 1.0) / 10;
  std::string text = fmt::format("No tuning can win more than {:.1f}% of the job's step{}",
                                 most_percent, prediction.NetworkOfHeadroom());
  if (*most - *least > kNoticeableHeadroom) {
    text +=
        fmt::format("; free communication saves {:.1f}% to {:.1f}%", 100 * *least, most_percent);
  }
  return Wrapped("  ", text + ".");
}

std::string FormatPredictedTotals(const Prediction& prediction) {
  TotalsTable table("predicted", prediction.job);
  const Totals recorded = prediction.recorded.value_or(Totals());
  table.AddTransfer(prediction.analysis, prediction.all_calls_recorded, std::nullopt);
  table.AddStep(prediction.predicted_steps.size(), prediction.step_average, recorded.step_us,
                prediction.predicted_step_us);
  if (!prediction.predicted.step_us) return table.Render();
  if (prediction.network_range)
    table.Add("  network at its best to worst", std::nullopt, prediction.network_range->step_us);
  table.Add("step with free communication", std::nullopt, prediction.free_communication_step_us);
  return table.Render() + FormatHeadroom(prediction);
}

std::string FormatGroupPredictions(std::span<const GroupPrediction> groups) {
  Table table({{"group", Align::kLeft},
               {"ranks", Align::kLeft},
               {"calls"},
               {"transfer"},
               {"in flight"},
               {"exposed"},
               {"on critical path"}});
  for (const GroupPrediction& row : groups) {
    table.AddRow({Abbreviated(row.group.name), FormatRankList(row.group.members),
                  std::to_string(row.calls), FormatMicros(row.transfer_us),
                  FormatMicros(row.exposure.in_flight_us), FormatMicros(row.exposure.exposed_us),
                  FormatMicros(row.on_critical_path_us)});
  }
  return Section("Groups over the whole trace, most exposed first", table.Render());
}

std::string FormatStragglers(const Prediction& prediction, Detail detail) {
  // Of the step.
  constexpr double kNoticeableSaving = 0.005;
  Table table({{"rank", Align::kLeft},
               {"host", Align::kLeft},
               {"extra on GPU"},
               {"extra on host"},
               {"step"},
               {"saves"}});
  const auto extra = [](std::optional<double> micros) {
    return micros ? FormatTimeChange(*micros) : std::string(kMissing);
  };
  bool matters = false;
  for (const StragglerPrice& price : prediction.stragglers) {
    matters |= price.saving.high >= kNoticeableSaving || detail == Detail::kAll;
    std::string saves = fmt::format("{:.1f}%", 100 * *price.saving.high);
    if (*price.saving.high - *price.saving.low > kNoticeableHeadroom)
      saves.insert(0, fmt::format("{:.1f}% to ", 100 * *price.saving.low));
    table.AddRow({FormatRankList(price.ranks) + (price.ranks.size() > 1 ? " together" : ""),
                  price.host.empty() ? std::string(kMissing) : price.host,
                  extra(price.extra_gpu_us), extra(price.extra_host_us),
                  FormatBounds(price.step_us), saves});
  }
  return Section("Stragglers: the step if a rank computed as its peers do",
                 matters ? table.Render() : "");
}

std::string FormatCriticalPath(const Prediction& prediction, size_t most) {
  const std::vector<PathStretch>& path = prediction.critical_path;
  if (path.empty() || !prediction.predicted.step_us) return "";
  std::vector<const PathStretch*> transfers;
  for (const PathStretch& stretch : path) {
    if (stretch.segment.work == Work::kTransfer) transfers.push_back(&stretch);
  }
  const double length_us = ToMicros(path.back().segment.span.end);
  Table table({{"", Align::kLeft}, {"share"}});
  for (const auto& [work, time_us] : prediction.CriticalPathTotalsUs()) {
    table.AddRow({std::string(Name(work)), fmt::format("{:.1f}%", 100 * time_us / length_us)});
  }
  std::string text =
      Section("Critical path through the whole trace" + AtWhichEnd(prediction), table.Render());
  const auto duration = [](const PathStretch* stretch) { return stretch->segment.span.duration(); };
  std::ranges::stable_sort(transfers, std::greater(), duration);
  for (const PathStretch* stretch : std::span(transfers).first(std::min(transfers.size(), most))) {
    text += Wrapped(
        "  - ", fmt::format("{} in {}", FormatMicros(ToMicros(duration(stretch))), stretch->call));
  }
  return text;
}

}  // namespace

std::string FormatPrediction(const Prediction& prediction, Detail detail) {
  std::string body =
      Wrapped("",
              fmt::format("Predicted {} of {} in virtual time{}.",
                          Counted(prediction.matched_calls, "call"),
                          Counted(prediction.world_size, "rank"), prediction.DescribeScales())) +
      "\n" + FormatPredictedTotals(prediction) +
      FormatStepParts(prediction.analysis, Prediction::kDocument, AtWhichEnd(prediction));
  const StepBreakdown breakdown = prediction.analysis.replayed.value_or(RunAnalysis()).breakdown;
  body += FormatDimensions(breakdown, "predicted", detail) +
          FormatOrigins(breakdown, "predicted", detail);
  if (detail == Detail::kAll) body += FormatGroupPredictions(prediction.groups);
  body += FormatCriticalPath(prediction, MostShown(detail, kSummaryTransfers)) +
          Section("Ranks that others wait for", FormatAwaitedRanks(breakdown)) +
          FormatStragglers(prediction, detail);
  return WithNotes(body, prediction.notes, detail);
}

}  // namespace commreplay
