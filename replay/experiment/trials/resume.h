#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RESUME_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RESUME_H_

#include <optional>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "replay/launch/launch_options.h"
#include "replay/plan/planner.h"
#include "replay/result/experiment/journal.h"

namespace commreplay {

// What the ranks of all trials print, in the experiment's folder.
inline constexpr std::string_view kTrialLogName = "trials.log";

// All that bears on what is measured. `design` is text that tells this experiment from another on
// the same job: the command, and its variants or space.
ExperimentIdentity IdentityOf(const JobPlan& plan, const RunOptions& run,
                              const LaunchOptions& launch, const std::string& design);

// How many of the first of `stored` a resumed experiment keeps. Failures at the end are run again
// if a variant that had worked is among them, as when a host was lost or a scheduler ended the
// ranks. Earlier ones stay: a launch of today must not join a round of yesterday.
size_t TrialsThatStand(std::span<const StoredTrial> stored);

// Goes on with the trials that `journal` holds, unless they are of another experiment; or begins it
// anew, with a random seed if none is given. `clear_result` is called before a folder is taken over
// whose result, if it has one, is not this experiment's.
absl::Status ResumeOrBegin(Journal& journal, const ExperimentIdentity& identity,
                           std::optional<int32_t> seed,
                           absl::FunctionRef<absl::Status()> clear_result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RESUME_H_
