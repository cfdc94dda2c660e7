#ifndef COMMREPLAY_REPLAY_DOCTOR_EXAMINATION_H_
#define COMMREPLAY_REPLAY_DOCTOR_EXAMINATION_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/doctor/diagnosis.h"
#include "replay/launch/launch.h"

namespace commreplay {

struct Examination {
  // The back end, the library and the timeout count.
  RunOptions run;
  LaunchOptions launch;
  // A program and arguments that call SurveyMain with the one further argument that they get.
  std::vector<std::string> survey_command;
  std::optional<int> world_size;
};

// Surveys the ranks, and then runs the exchange on MPI and, if they have GPUs, on those. Only bad
// usage is an error.
absl::StatusOr<Diagnosis> LaunchAndExamine(const Examination& examination);

// The same, by all ranks of a job that the user launched. Only rank 0 gets the diagnosis. If the
// job hangs or dies instead, it prints what it has, through `format`.
absl::StatusOr<std::optional<Diagnosis>> ExamineAsRank(
    const Examination& examination, const std::function<std::string(const Diagnosis&)>& format);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_EXAMINATION_H_
