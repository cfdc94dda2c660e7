#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "replay/report/prediction_report.h"
#include "replay/report/text/inspection_text.h"
#include "replay/report/text/table.h"
#include "replay/report/text/totals_table.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Align = Table::Align;
using Work = PathSegment::Work;

constexpr size_t kSummaryPredictions = 6;
constexpr size_t kSummaryTransfers = 3;
constexpr double kNoticeableHeadroom = 0.01;

std::string FormatHeadroom(const Prediction& prediction) {
  const auto& [least, most] = prediction.job_headroom;
  if (!least || !most) return "";
  // A bound is rounded outwards.
  const double most_percent = std::max(std::ceil(1000 * *most), 1.0) / 10;
  std::string text =
      fmt::format("No tuning can win more than {:.1f}% of the job's step", most_percent);
  if (*most - *least > kNoticeableHeadroom) {
    text +=
        fmt::format("; free communication saves {:.1f}% to {:.1f}%", 100 * *least, most_percent);
  }
  return Wrapped("  ", text + ".");
}

std::string FormatPredictedTotals(const Prediction& prediction) {
  TotalsTable table("predicted", prediction.job);
  const Totals recorded = prediction.recorded.value_or(Totals());
  table.Add("transfer, all calls",
            prediction.all_calls_recorded ? recorded.transfer_us : std::nullopt,
            {.high = prediction.predicted.transfer_us});
  table.AddStep(prediction.predicted_steps.size(), prediction.step_average, recorded.step_us,
                prediction.predicted_step_us);
  if (!prediction.predicted.step_us) return table.Render();
  table.Add("step with free communication", std::nullopt, prediction.free_communication_step_us);
  return table.Render() + FormatHeadroom(prediction);
}

std::string FormatGroupPredictions(std::span<const GroupPrediction> groups, size_t most) {
  Table table({{"group", Align::kLeft},
               {"ranks", Align::kLeft},
               {"calls"},
               {"transfer"},
               {"in flight"},
               {"exposed"},
               {"on critical path"}});
  for (const GroupPrediction& row : groups.first(std::min(groups.size(), most))) {
    table.AddRow({Abbreviated(row.group.name), FormatRankList(row.group.members),
                  std::to_string(row.calls), FormatMicros(row.transfer_us),
                  FormatMicros(row.exposure.in_flight_us), FormatMicros(row.exposure.exposed_us),
                  FormatMicros(row.on_critical_path_us)});
  }
  return Section("Groups over the whole trace, most exposed first" + CutNotice(most, groups.size()),
                 table.Render());
}

std::string FormatCriticalPath(const Prediction& prediction, size_t most) {
  const std::vector<PathStretch>& path = prediction.critical_path;
  if (path.empty() || !prediction.predicted.step_us) return "";
  std::vector<const PathStretch*> transfers;
  for (const PathStretch& stretch : path) {
    if (stretch.segment.work == Work::kTransfer) transfers.push_back(&stretch);
  }
  const double length_us = ToMicros(path.back().segment.span.end);
  Table table({{"", Align::kLeft}, {"time"}, {"share"}});
  for (const auto& [work, time_us] : prediction.CriticalPathTotalsUs()) {
    table.AddRow({std::string(Name(work)), FormatMicros(time_us),
                  fmt::format("{:.1f}%", 100 * time_us / length_us)});
  }
  std::string text = Section(fmt::format("Critical path{}, {} long",
                                         prediction.predicted_step_us.differ() ||
                                                 prediction.free_communication_step_us.differ()
                                             ? " at the high end"
                                             : "",
                                         FormatMicros(length_us)),
                             table.Render());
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
  const std::string scale =
      prediction.transfer_scale == 1
          ? ""
          : fmt::format(", with transfer times multiplied by {}", prediction.transfer_scale);
  const std::string body =
      fmt::format("Predicted {} of {} in virtual time{}.\n\n",
                  Counted(prediction.matched_calls, "call"), Counted(prediction.world_size, "rank"),
                  scale) +
      FormatPredictedTotals(prediction) +
      FormatGroupPredictions(prediction.groups, MostShown(detail, kSummaryPredictions)) +
      FormatCriticalPath(prediction, MostShown(detail, kSummaryTransfers)) +
      Section("Ranks that others wait for", FormatLateRanks(prediction.late_ranks));
  return WithNotes(body, prediction.notes, detail);
}

}  // namespace commreplay
