#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_WORKLOAD_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_WORKLOAD_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "absl/status/status.h"
#include "trace_schema/model/fabric.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/omitted_calls.h"
#include "trace_schema/model/own_step.h"
#include "trace_schema/model/program.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// A process group on one fabric. Two groups may have the same name, or the same members.
struct Group {
  std::string name;
  std::string description;
  // In group-rank order.
  std::vector<GlobalRank> members;
  Fabric fabric = Fabric::kDevice;

  int size() const { return static_cast<int>(members.size()); }
  friend bool operator==(const Group&, const Group&) = default;
};

struct Membership {
  // Index into Workload::groups.
  int32_t group = 0;
  GroupRank own_rank;

  friend bool operator==(const Membership&, const Membership&) = default;
};

struct RankTrace {
  GlobalRank rank;
  // The file that the calls came from, for messages.
  std::string source;
  // What the rank was recorded on. Each is empty if unknown.
  std::string host;
  std::string device;
  std::string library_version;
  // Modelled on another rank, so that its times are no measurement.
  bool inferred = false;
  // When the program starts, in nanoseconds since the epoch.
  Nanos origin{0};
  // Several slots may hold one group.
  std::vector<Membership> groups;
  // Shared by ranks that do the same in different groups.
  std::shared_ptr<const Program> program;
  // Of the whole recording, which may have more steps than `program`.
  std::vector<OmittedCalls> omitted;

  const std::vector<Call>& calls() const { return program->calls; }
  const Membership& MembershipOf(const Call& call) const { return groups[call.group_slot]; }
};

struct Folding;

struct Workload {
  int32_t world_size = 0;
  std::vector<Group> groups;
  // By rising rank. Ranks without a trace are absent.
  std::vector<RankTrace> ranks;
  Notes notes;
  OwnStep own_step;
  // The capture package recorded it, so no message should advise that.
  bool captured = false;
  // The values that the ranks have in RankRecord::environment. No workload file keeps them.
  std::map<std::string, std::set<std::string>> environment;
  // Null unless `ranks` holds only some that stand for all; see folding.h.
  std::shared_ptr<const Folding> folding;

  const Group& GroupOf(const RankTrace& trace, const Call& call) const {
    return groups[trace.MembershipOf(call).group];
  }
  // The position of `rank` in `ranks`, or kNoIndex.
  int32_t IndexOf(GlobalRank rank) const;
  std::vector<GlobalRank> AbsentRanks() const;
  // Whether every rank's gaps come from recorded times.
  bool IsTimed() const;
  // Summed over the ranks, with those that are folded away.
  int64_t CallCount() const;
  // The first rank with each program.
  std::vector<const RankTrace*> DistinctPrograms() const;
};

// The ranks from 0 up to `count`.
std::vector<GlobalRank> FirstRanks(int32_t count);

// Whether the user means this group by `name`, which may also be its description.
bool IsCalled(const Group& group, const std::string& name);

// For messages: "group 0 (ranks 0-7)".
std::string Describe(const Group& group);
// "rank 3 (traces/rank-3.json)".
std::string Describe(const RankTrace& trace);
// "seq 150", or where the trace has no sequence numbers "call 4 of the rank".
std::string DescribePlace(const RankTrace& trace, int32_t call);
// "all_reduce of 1024 float32 on group 0 (ranks 0-7), seq 150".
std::string DescribeCall(const Workload& workload, const RankTrace& trace, int32_t call);

// Checks the limits, and all that the comments on the types promise. It compares no rank with
// another. For a workload that linking did not make.
absl::Status Validate(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_WORKLOAD_H_
