#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_

#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/result/nccl_tests/run.h"
#include "replay/result/result.h"
#include "replay/result/run_result.h"

namespace commreplay {

// What a stored result of `replay` or `bench` says. For a sweep, each row is a class, and the
// geometric mean of the rows stands for the step.
struct StoredLaunch {
  std::string path;
  Measurement measurement;
  // For each class of the measurement, its time in each iteration.
  std::vector<std::vector<double>> class_samples_us;
  // As in Comparison.
  std::string quantity = "step";
  bool is_sweep = false;
  // What ran. Launches can be compared only if both agree. A difference in the outline brings many
  // others with it, and so is named alone.
  NamedValues outline;
  NamedValues workload;
  // Of a replay.
  std::vector<StepResult> steps;
  StepAverage step_average;
  // In their number of calls.
  bool steps_differ = false;
  // The reduce ops and splits of its calls, and whether it has calls whose own it does not give.
  NamedValues arguments;
  bool lacks_arguments = false;
};

// The launches in a result's file, or in depth in a folder; at least one. Other documents of ours
// in a folder are skipped with a note, but a damaged result is an error.
absl::StatusOr<std::vector<StoredLaunch>> ReadLaunches(const std::string& path, Notes& notes);

// Whether there is anything for ReadLaunches to read or to refuse.
bool HoldsResults(const std::string& path);

// As launches of `bench` that have only the rows which all of them share. The nth time that a side
// has a row is in its nth launch, so the runs of several collectives make one.
absl::StatusOr<std::array<std::vector<StoredLaunch>, 2>> LaunchesOfNcclTests(
    std::span<const NcclTestsRun> baseline, std::span<const NcclTestsRun> candidate, Notes& notes);

// Refuses a run that gave wrong data.
absl::StatusOr<StoredLaunch> CheckedLaunchOf(const RunResult& result);

// For launches that were not run in rounds; each side has at least one. Refuses different
// workloads. A launch that is given twice counts once.
absl::StatusOr<Comparison> CompareStored(std::vector<StoredLaunch> baseline,
                                         std::vector<StoredLaunch> candidate,
                                         const ComparisonRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_
