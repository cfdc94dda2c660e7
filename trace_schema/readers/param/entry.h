#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_ENTRY_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_ENTRY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/op.h"

namespace commreplay::param {

// One element of a trace in PARAM's basic format. All its ranks are ranks in the job.
struct Entry {
  enum class Action : uint8_t { kOperation, kWait, kBatch, kInit, kCompute };

  Action action = Action::kOperation;
  // Without its root or peer.
  Op op;
  bool splits_unrecorded = false;
  // A `send` or `recv`, as against `isend` or `irecv`.
  bool blocks = false;
  bool joins_batch = false;
  std::optional<GlobalRank> root;
  std::optional<GlobalRank> source;
  std::optional<GlobalRank> destination;
  // Each is empty if the entry has none.
  std::string request;
  std::string group;
  std::vector<GlobalRank> members;
  std::optional<int32_t> group_size;
  std::optional<Nanos> start;
};

// Whether `value` has the key that every entry has.
bool IsEntry(JsonView value);

absl::StatusOr<Entry> DecodeEntry(JsonView value);

}  // namespace commreplay::param

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_ENTRY_H_
