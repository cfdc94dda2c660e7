#include "replay/report/text/totals_table.h"

#include <algorithm>
#include <utility>

namespace commreplay {
std::string FormatBounds(const Bounds& time_us) {
  return (time_us.differ() ? FormatTime(time_us.low) + " to " : "") + FormatTime(time_us.high);
}

TotalsTable::TotalsTable(const std::string& run, const JobStep& job)
    : job_(job),
      table_({{"", Table::Align::kLeft},
              {"recorded"},
              {job.is_as_stated() ? fmt::format("job ({})", Name(job.basis)) : "job"},
              {run},
              {"ratio"}}) {}

void TotalsTable::Add(std::string name, std::optional<double> recorded_us, const Bounds& run_us,
                      bool compares) {
  table_.AddRow({std::move(name), FormatTime(recorded_us), std::string(kMissing),
                 FormatBounds(run_us),
                 FormatRatio(compares ? Ratio(run_us.high, recorded_us) : std::nullopt)});
}

void TotalsTable::AddTransfer(const RunAnalyses& analyses, bool all_recorded,
                              std::optional<double> ratio_of_timed) {
  const auto transfer_us = [&](RunSide side) {
    return analyses[side] ? analyses[side]->breakdown.TransferUs() : std::nullopt;
  };
  const std::optional<double> recorded_us = transfer_us(RunSide::kRecorded);
  const auto add = [&](std::string name, std::optional<double> then_us,
                       std::optional<double> now_us) {
    const bool is_bound = then_us && analyses[RunSide::kRecorded]->breakdown.upper_bound;
    table_.AddRow({std::move(name), (is_bound ? "<" : "") + FormatTime(then_us),
                   std::string(kMissing), FormatTime(now_us),
                   (is_bound && now_us ? ">" : "") + FormatRatio(Ratio(now_us, then_us))});
  };
  add("transfer, a rank's in a step", all_recorded ? recorded_us : std::nullopt,
      transfer_us(RunSide::kReplayed));
  if (!all_recorded && recorded_us && ratio_of_timed) {
    add("  those with recorded times", recorded_us, *recorded_us * *ratio_of_timed);
  }
}

void TotalsTable::AddStep(size_t steps, const StepAverage& average,
                          std::optional<double> recorded_us, const Bounds& run_us) {
  std::string name = steps > 1 ? "step, " + average.Describe(steps) : "step";
  const Bounds& job_us = job_.step_us;
  if (!job_.is_known() && !job_us.differ() && !run_us.differ()) {
    return Add(std::move(name), recorded_us, run_us);
  }
  std::string ratio = FormatRatio(Ratio(run_us.high, job_.is_known() ? job_us.high : recorded_us));
  const std::optional<double> at_low = Ratio(run_us.low, job_us.low);
  const std::optional<double> at_high = Ratio(run_us.high, job_us.high);
  if (at_low && at_high) {
    const auto [least, most] = std::minmax(*at_low, *at_high);
    ratio = FormatRatio(most);
    if (FormatRatio(least) != ratio) ratio = FormatRatio(least) + " to " + ratio;
  }
  table_.AddRow({std::move(name), FormatTime(recorded_us), FormatBounds(job_us),
                 FormatBounds(run_us), ratio});
}

}  // namespace commreplay
