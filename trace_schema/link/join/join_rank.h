#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// The most that an execution trace adds to an event that it records: twice what is usual.
inline constexpr Nanos kExecutionTraceCost{30'000};

// Makes one record of the files that AssignRanks gave to `rank`; there is at least one.
absl::StatusOr<RankRecord> JoinRank(GlobalRank rank, std::optional<int32_t> world_size,
                                    std::vector<FileRecord> files,
                                    std::span<const FileRecord> group_tables);

struct CallPairing {
  // For each call of the execution trace, its index in the profile or kNoIndex. Empty if the two
  // have no calls in common.
  std::vector<int32_t> partners;
  // Both hold the very same operators, with the same ids.
  bool by_id = false;
};

// Pairs calls by their ids; or else by their order in the steps that both recorded; or else by
// finding the one recording's calls in the other. Paired calls agree in kind and size.
CallPairing PairCalls(const FileRecord& trace, const FileRecord& profile);

// The record of an execution trace, with the times of the same rank's profile. It keeps the part
// that both recorded. If they have nothing in common it stays whole and untimed, with a note,
// unless they are of different processes too, which is an error.
absl::StatusOr<RankRecord> AttachTimings(FileRecord trace, FileRecord profile);

// The record of a profile, with what only an execution trace of the same or other steps shows:
// first uses, in-place forms, alignment. Calls, sizes and times stay the profile's.
RankRecord CompleteProfile(const FileRecord& trace, FileRecord profile);

// A loop that ends before the capture does leaves a last step marker around no step.
void DropStepAfterLoop(FileRecord& profile);

// Gives the collectives of `record` that name no group the groups of their entries in the rank's
// flight recorder dump, which may cover more than `record`. Entries are found by time, or else by
// order, kind and size.
void TakeGroupsFromDump(const RankRecord& dump, RankRecord& record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_
