#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_

#include <string_view>

#include "trace_schema/readers/format.h"

namespace commreplay::nccl_log {

inline constexpr std::string_view kLogFormat = "NCCL log";
// Without INIT lines, one log of several containers can look like one process's log. Such a file
// also gives records of this format, which replace its other record if the job has no further log.
inline constexpr std::string_view kLoneLogFormat = "NCCL log without INIT lines";

// What NCCL prints with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL, among any other output.
// It takes on any long text that is not JSON, so it is the last format to try.
StreamFormat LogFormat();

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_NCCL_LOG_H_
