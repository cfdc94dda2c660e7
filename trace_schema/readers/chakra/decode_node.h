#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_DECODE_NODE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_DECODE_NODE_H_

#include <string>
#include <string_view>
#include "absl/status/status.h"
#include "trace_schema/readers/chakra/graph.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/group_table.h"

namespace commreplay::chakra {

// Chakra has no magic number, so this asks for a header that names a schema, or else for a sound
// header and a sound node.
bool LooksLikeTrace(std::string_view head);

// Keeps what is needed of a file's messages.
struct Decoder {
  absl::Status AddHeader(std::string_view message);
  absl::Status AddNode(std::string_view message);

  FileRecord file;
  Graph graph;
  pytorch::GroupTable groups;
  int64_t dependencies = 0;
  bool has_compute_times = false;
};

// Respells what Python's str() makes of nested lists as JSON. Infinities and NaN become null, and
// characters that Python escaped become '?'. Anything else gives text that a JSON parser refuses.
std::string PythonLiteralToJson(std::string_view literal);

}  // namespace commreplay::chakra

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_DECODE_NODE_H_
