#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_TOTALS_TABLE_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_TOTALS_TABLE_H_

#include <optional>
#include <string>

#include "replay/report/text/table.h"
#include "replay/result/job_step.h"

namespace commreplay {

// The headline figures of a replay or a prediction, beside those of the recording and of the job.
class TotalsTable {
 public:
  // `run` is "replayed" or "predicted".
  TotalsTable(const std::string& run, const JobStep& job);

  // A figure that is compared with the recorded one, unless `compares` is false.
  void Add(std::string name, std::optional<double> recorded_us, const Bounds& run_us,
           bool compares = true);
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
