#ifndef COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_
#define COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/doctor/survey.h"
#include "replay/engine/rank_timings.h"
#include "replay/launch/launch_options.h"
#include "replay/plan/rank_plan.h"
#include "replay/result/run_analysis.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// What the rounds of disjoint pairs gave.
struct PairTimes {
  std::string library;
  int32_t hosts = 0;
  int32_t rounds = 0;
  // Each way.
  Bytes size;
  // The median of all pairs.
  double gigabytes_per_second = 0;
  LikeGroups pairs;

  std::string Describe() const;
};

// All that the doctor has learnt.
struct Diagnosis {
  // By rank.
  std::vector<Survey> surveys;
  // Each is there once, however many ranks it is true of.
  Findings findings;
  // The libraries on which the exchange went well: "MPI", "NCCL".
  std::vector<std::string> working;
  Notes notes;
  // Absent with too few hosts.
  std::optional<PairTimes> pairs;

  int Count(Health health) const;
  bool ExchangeFailed() const;
};

// Sets the surveys side by side.
Diagnosis Diagnose(std::vector<Survey> by_rank);

// Problems come first, then warnings.
std::string FormatDiagnosis(const Diagnosis& diagnosis);
std::string DiagnosisDocument(const Diagnosis& diagnosis);
std::string PageOf(const Diagnosis& diagnosis);

// "GPUs".
std::string_view Name(Topic topic);
// "warning".
std::string_view Name(Health health);

// A job whose calls are all on one group of all ranks.
absl::StatusOr<CheckedJob> JobOnWorld(
    int32_t world_size, absl::FunctionRef<std::shared_ptr<const Program>(GlobalRank)> program_of);

// The exchange is an all-reduce and an all-to-all among all ranks. It is an ordinary replay, and so
// fails as a replay would.
absl::StatusOr<std::vector<RankPlan>> PlanExchange(int32_t world_size);

// Adds how the exchange went, and what its ranks noticed.
void RecordExchange(BackendChoice backend, const absl::StatusOr<std::vector<RankTimings>>& outcome,
                    Diagnosis& diagnosis);

struct Examination {
  // The back end, the library and the timeout count.
  RunOptions run;
  LaunchOptions launch;
  // A program and arguments that call SurveyMain with the one further argument that they get.
  std::vector<std::string> survey_command;
  std::optional<int> world_size;
};

// Surveys the ranks, and then runs the exchange on MPI and, if they have GPUs, on those. The last
// of the two then times pairs of hosts. Only bad usage is an error.
absl::StatusOr<Diagnosis> LaunchAndExamine(const Examination& examination);

// The same, by all ranks of a job that the user launched. Only rank 0 gets the diagnosis. If the
// job hangs or fails instead, it prints what it has, through `format`.
absl::StatusOr<std::optional<Diagnosis>> ExamineAsRank(
    const Examination& examination, const std::function<std::string(const Diagnosis&)>& format);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_
