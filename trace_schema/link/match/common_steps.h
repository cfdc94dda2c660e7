#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_COMMON_STEPS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_COMMON_STEPS_H_

#include "trace_schema/model/workload.h"

namespace commreplay {

// False if sequence numbers show that the ranks give one step different numbers.
bool StepNumbersAgree(const Workload& workload);

// Where some calls can be matched only by their order, keeps the steps that all ranks recorded.
Workload TrimToCommonSteps(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_COMMON_STEPS_H_
