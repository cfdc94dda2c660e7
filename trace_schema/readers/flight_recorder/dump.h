#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_DUMP_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_DUMP_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/readers/file_record.h"

// A flight recorder dump, whether it came as JSON or as a pickle.

namespace commreplay::flight_recorder {

inline constexpr std::string_view kWorldDescription = "default_pg";

struct DumpedTensor {
  // Negative if the shape is damaged.
  int64_t elements = 0;
  // Empty in the oldest dumps.
  std::string type;
};

struct Entry {
  // Such as "nccl:all_reduce" or "nccl:send 0->1". Empty for something that is no entry.
  std::string name;
  std::optional<int64_t> record_id;
  std::optional<int64_t> group_id;
  std::string group_name;
  std::string group_description;
  std::optional<int64_t> collective_sequence;
  std::optional<int64_t> message_sequence;
  std::vector<DumpedTensor> inputs;
  std::vector<DumpedTensor> outputs;
  std::optional<Nanos> created;
  std::optional<Nanos> duration;
  bool completed = true;
  bool retired = true;
  // What its Python stack shows. Only a pickled dump has those.
  bool in_fsdp_reduction = false;
  // The innermost frame of the job's own.
  std::string origin;
  // The job called isend or irecv, directly or through send or recv, and not batch_isend_irecv.
  bool is_single_message = false;
};

struct DumpedGroup {
  std::string description;
  std::vector<int64_t> members;
};

// The numbers of the latest calls that a group has issued and finished.
struct GroupStatus {
  std::optional<int64_t> issued;
  std::optional<int64_t> finished;
};

struct Dump {
  std::string version;
  std::string library_version;
  bool has_group_table = false;
  // By name.
  std::map<std::string, DumpedGroup> groups;
  // By Entry::group_id.
  std::map<int64_t, GroupStatus> statuses;
  // Oldest first.
  std::vector<Entry> entries;
};

absl::StatusOr<FileRecord> ToFileRecord(const Dump& dump);

}  // namespace commreplay::flight_recorder

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_DUMP_H_
