#ifndef COMMREPLAY_REPLAY_RESULT_INSPECTION_H_
#define COMMREPLAY_REPLAY_RESULT_INSPECTION_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/result/nccl_tests/run.h"
#include "replay/result/result.h"

namespace commreplay {

// What `inspect` and `check` print. Neither is stored, so these keys are only written.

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
  // Empty for a group of one, and for one without calls.
  std::string dimension;
};

// Calls of one kind whose sizes lie within one power of 16, on the rank that has most.
struct SizeBand {
  Kind kind = Kind::kBarrier;
  Bytes smallest;
  Bytes largest;
  int64_t count = 0;
  Bytes bytes;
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
  static constexpr std::string_view kDocument = "inspect";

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
  // As the capture measured it, or the user gave it.
  std::optional<double> own_step_us;
  std::optional<NotReplayed> not_replayed;
  // Absent if the ranks' calls do not match.
  std::optional<RunAnalysis> analysis;
  // If the files are the output of nccl-tests, they hold nothing else.
  std::vector<NcclTestsRun> nccl_tests;
};

inline void MapFields(Codec& json, RankInspection& rank) {
  json("rank", rank.rank);
  json("file", rank.source);
  json.Nested("ops", [&](Codec& ops) {
    for (auto& [kind, totals] : rank.ops) {
      ops(Name(kind), totals, [](Codec& op, OpTotals& each) {
        op("count", each.count);
        op("in_elements", each.input);
        op("in_bytes", each.input_bytes);
      });
    }
  });
}

inline void MapFields(Codec& json, GroupInspection& group) {
  MapFields(json, group.group);
  json("calls", group.calls);
  json("bytes", group.bytes);
  json.NullIfEmpty("likely_role", group.likely_role);
  json.NullIfEmpty("dimension", group.dimension);
}

inline void MapFields(Codec& json, SizeBand& band) {
  json("kind", band.kind);
  json("smallest_bytes", band.smallest);
  json("largest_bytes", band.largest);
  json("count", band.count);
  json("bytes", band.bytes);
}

inline void MapFields(Codec& json, Inspection& inspection) {
  json("world_size", inspection.world_size);
  json("absent_ranks", inspection.absent_ranks);
  json("steps", inspection.steps);
  json("recorded", inspection.recorded);
  json("own_step_us", inspection.own_step_us);
  json("not_replayed", inspection.not_replayed);
  json.Nested("analysis", [&](Codec& analysis) { analysis("recorded", inspection.analysis); });
  json.NullIfEmpty("nccl_tests", inspection.nccl_tests);
  json("recorded_on", inspection.recorded_on);
  json("groups", inspection.groups);
  json("ranks", inspection.ranks);
  json("sizes", inspection.sizes);
  json("late_ranks", inspection.late_ranks);
  json.Derived("uneven_all_to_all_calls", inspection.uneven_all_to_all.value_or(Imbalance()).calls);
  json.Derived("misaligned_calls", inspection.misaligned.value_or(Misalignment()).calls);
  json("problem", inspection.problem);
}

// Of a job whose calls match, and that has no deadlock.
struct CheckResult {
  static constexpr std::string_view kDocument = "check";

  int32_t world_size = 0;
  int64_t matched_calls = 0;
  // For the buffers of the rank that needs most.
  Bytes memory;
  GlobalRank neediest_rank;
  Notes notes;
};

inline void MapFields(Codec& json, CheckResult& check) {
  json("world_size", check.world_size);
  json("matched_ops", check.matched_calls);
  json("memory_bytes", check.memory);
  json("neediest_rank", check.neediest_rank);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_INSPECTION_H_
