#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_

#include "trace_schema/readers/format.h"

namespace commreplay::nccl_log {

// What NCCL prints with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL, among any other output.
// It takes on any long text that is not JSON, so it is the last format to try.
StreamFormat LogFormat();

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_
