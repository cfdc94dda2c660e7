#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_ENTRY_OPS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_ENTRY_OPS_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/model/fabric.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/op.h"
#include "trace_schema/readers/flight_recorder/dump.h"

namespace commreplay::flight_recorder {

// What an entry's name says.
struct EntryName {
  Fabric fabric = Fabric::kDevice;
  // Absent if unknown, and for the end of a batch.
  std::optional<Kind> kind;
  bool ends_batch = false;
  // One of the broadcasts or reduces that make up an uneven all_gather or reduce_scatter.
  bool is_leg = false;
  // For a send or receive, as ranks in the group.
  std::optional<int64_t> own_rank;
  std::optional<int64_t> peer;
};

EntryName ParseEntryName(std::string_view name);

// At least one operation. `name` has a kind.
absl::StatusOr<Ops> OpsOf(const Entry& entry, const EntryName& name, Notes& notes);

}  // namespace commreplay::flight_recorder

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_ENTRY_OPS_H_
