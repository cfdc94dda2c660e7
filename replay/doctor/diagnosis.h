#ifndef COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_
#define COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/doctor/survey.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// All that the doctor has learnt.
struct Diagnosis {
  // By rank.
  std::vector<Survey> surveys;
  // Each is there once, however many ranks it is true of.
  Findings findings;
  // The libraries on which the exchange went well: "MPI", "NCCL".
  std::vector<std::string> working;
  Notes notes;

  int Count(Health health) const;
  bool ExchangeFailed() const;
};

// Sets the surveys side by side.
Diagnosis Diagnose(std::vector<Survey> by_rank);

std::string FormatDiagnosis(const Diagnosis& diagnosis);
std::string DiagnosisDocument(const Diagnosis& diagnosis);

// "GPUs".
std::string_view Name(Topic topic);
// "warning".
std::string_view Name(Health health);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_DIAGNOSIS_H_
