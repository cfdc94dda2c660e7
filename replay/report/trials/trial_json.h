#ifndef COMMREPLAY_REPLAY_REPORT_TRIALS_TRIAL_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_TRIALS_TRIAL_JSON_H_

#include "absl/status/statusor.h"
#include "replay/experiment/trials/trials.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// A value whose name suggests a secret is hidden.
Json ToJson(const Variant& variant);
Json ToJson(const Trial& trial);

absl::StatusOr<Trial> TrialFromJson(const Json& json);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TRIALS_TRIAL_JSON_H_
