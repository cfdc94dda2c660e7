#ifndef COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_PRIVATE_NOTES_H_
#define COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_PRIVATE_NOTES_H_

#include "trace_schema/model/workload.h"

namespace commreplay {

// The workload's notes. Those that may name a file or an operator only say of what kind they were.
Notes WithoutPrivateText(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_WORKLOAD_FILE_PRIVATE_NOTES_H_
