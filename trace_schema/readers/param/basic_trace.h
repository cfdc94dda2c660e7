#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_BASIC_TRACE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_BASIC_TRACE_H_

#include <memory>
#include <string_view>

#include "trace_schema/readers/format.h"

namespace commreplay::param {

// PARAM's basic format: an array of calls. A file named "3.json", or with "rank3" in its name, is
// of that rank; any other that shows the size of the job is of all its ranks.
std::unique_ptr<JsonReader> NewBasicTraceReader(std::string_view file_name);

}  // namespace commreplay::param

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_BASIC_TRACE_H_
