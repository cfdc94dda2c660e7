#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_TOTALS_TABLE_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_TOTALS_TABLE_H_

#include <optional>
#include <string>

#include "replay/report/text/table.h"
#include "replay/result/result.h"

namespace commreplay {

// "33.4 ms to 44.0 ms", or one time where the two agree.
std::string FormatBounds(const Bounds& time_us);

// The headline figures of a replay or a prediction, beside those of the recording and of the job.
class TotalsTable {
 public:
  // `run` is "replayed" or "predicted".
  TotalsTable(const std::string& run, const JobStep& job);

  // A figure that is compared with the recorded one, unless `compares` is false.
  void Add(std::string name, std::optional<double> recorded_us, const Bounds& run_us,
           bool compares = true);
  // That of the mean rank in a step. Where only some calls have recorded times, `ratio_of_timed` is
  // theirs.
  void AddTransfer(const RunAnalyses& analyses, bool all_recorded,
                   std::optional<double> ratio_of_timed);
  // The step is compared with the job's own where the run is of that job, end by end.
  void AddStep(size_t steps, const StepAverage& average, std::optional<double> recorded_us,
               const Bounds& run_us);

  std::string Render() const { return table_.Render(); }

 private:
  const JobStep& job_;
  Table table_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_TOTALS_TABLE_H_
