#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_UNLINKED_RANK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_UNLINKED_RANK_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/graph/unnamed_waits.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// One rank's graph, with its groups still as its own files describe them.
struct UnlinkedRank {
  // Without `groups`.
  RankTrace trace;
  // By slot.
  std::vector<RecordedGroup> groups;
  std::optional<int32_t> world_size;
  Notes notes;
  std::optional<Nanos> unrecorded_step;
  UnnamedWaits unnamed_waits;
  bool captured = false;
  // By slot. Slots that linking adds have none.
  std::vector<MessageCarrier> carriers;
  std::map<std::string, std::string> environment;
};

absl::StatusOr<UnlinkedRank> BuildUnlinkedRank(RankRecord record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_UNLINKED_RANK_H_
