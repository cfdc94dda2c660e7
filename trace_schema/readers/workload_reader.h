#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_WORKLOAD_READER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_WORKLOAD_READER_H_

#include "trace_schema/readers/format.h"

namespace commreplay {

// Takes in a workload file as it is. It is linked already, so linking only decodes it.
StreamFormat WorkloadFileFormat();

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_WORKLOAD_READER_H_
