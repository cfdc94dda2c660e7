#ifndef COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_
#define COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/analysis/result.h"
#include "trace_schema/link/match/trim.h"

namespace commreplay {

struct OpTotals {
  // A coalesced call counts once; each send and receive of a batch counts.
  int64_t count = 0;
  Elements input;
  Bytes input_bytes;
};

struct RankInspection {
  GlobalRank rank;
  std::string source;
  std::map<Kind, OpTotals> ops;
};

struct GroupInspection {
  Group group;
  // A guess from the traffic; empty for a group without calls.
  std::string likely_role;
  // Of the member that makes most calls.
  int64_t calls = 0;
  Bytes bytes;
};

// Calls of one kind whose sizes lie within one power of 16, on the rank that has most.
struct SizeBand {
  Kind kind = Kind::kBarrier;
  Bytes smallest;
  Bytes largest;
  int64_t count = 0;
  Bytes bytes;
};

struct LateRank {
  GlobalRank rank;
  int64_t times_last = 0;
  // The mean wait of the members, summed over the calls that it came last to.
  double wait_caused_us = 0;
};

class LateRanks {
 public:
  void Add(const CallFigures& call);
  std::vector<LateRank> WorstFirst() const;

 private:
  std::map<GlobalRank, LateRank> by_rank_;
};

struct Imbalance {
  int64_t calls = 0;
  // The most that one rank's largest share is over its mean share, and where.
  double worst_ratio = 0;
  std::string worst_call;
};

// Shares that are no multiple of 16 bytes, which keep NCCL from its widest loads.
struct Misalignment {
  int64_t calls = 0;
  std::string largest_call;
};

struct Inspection {
  int32_t world_size = 0;
  std::vector<GlobalRank> absent_ranks;
  // The most that any rank has. 0 where none are marked.
  int64_t steps = 0;
  RecordedSetup recorded_on;
  std::vector<GroupInspection> groups;
  std::vector<RankInspection> ranks;
  std::vector<SizeBand> sizes;
  std::optional<Totals> recorded;
  // Worst first.
  std::vector<LateRank> late_ranks;
  std::optional<Imbalance> uneven_all_to_all;
  std::optional<Misalignment> misaligned;
  // Why the job cannot be replayed as it is.
  std::optional<std::string> problem;
  Notes notes;
};

// What a workload holds, untrimmed. Times come from the calls that the ranks have in common.
Inspection Inspect(const Workload& workload, const TrimOptions& options);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_
