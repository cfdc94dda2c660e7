#ifndef COMMREPLAY_TRACE_SCHEMA_WRITERS_SYNTH_TRACES_H_
#define COMMREPLAY_TRACE_SCHEMA_WRITERS_SYNTH_TRACES_H_

#include <string>

#include "trace_schema/model/workload.h"

namespace commreplay {

// One rank of a generated workload as a PyTorch execution trace of an NCCL job, labelled as
// generated. It holds the calls, waits and steps; the format has no place for gaps.
std::string GeneratedExecutionTrace(const Workload& workload, const RankTrace& trace);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_WRITERS_SYNTH_TRACES_H_
