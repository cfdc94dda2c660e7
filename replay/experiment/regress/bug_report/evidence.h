#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_EVIDENCE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_EVIDENCE_H_

#include <filesystem>
#include <optional>

#include "absl/status/statusor.h"
#include "replay/experiment/regress/regress.h"
#include "replay/experiment/trials/variant_resolver.h"
#include "replay/result/experiment/slowdown.h"

namespace commreplay {

// A finished experiment, and the means to launch its variants once more.
struct FinishedExperiment {
  const Regression& regression;
  const RegressDesign& design;
  const CheckedJob& job;
  const JobPlan& plan;
  VariantResolver& resolver;
  // Every host can reach it.
  std::filesystem::path folder;
  // For each launch.
  std::optional<Nanos> trial_limit;
};

// Absent unless a candidate is slower. On GPUs it launches each side again, untimed. What cannot be
// had is left out, with a note.
absl::StatusOr<std::optional<Slowdown>> GatherEvidence(const FinishedExperiment& experiment,
                                                       Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BUG_REPORT_EVIDENCE_H_
