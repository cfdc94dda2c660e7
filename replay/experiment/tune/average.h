#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_AVERAGE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_AVERAGE_H_

#include "absl/status/status.h"
#include "replay/experiment/tune/confirmation.h"
#include "replay/plan/pace.h"

namespace commreplay {

// Most traces do not show a reduction's op, and a sum is assumed. The job may well average,
// and NCCL cannot use NVLS, PAT or symmetric kernels for that.

bool HasAssumedSumOnGpus(const CheckedJob& job);

// Tries the winner on the job with average for its assumed sums, and gives it a fault if it fails
// or loses there. Otherwise `with_average` says how it did.
absl::Status TryWithAverage(const CheckedJob& job, Pace pace, const ConfirmOptions& options,
                            Trials& trials, Confirmation& winner);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_AVERAGE_H_
