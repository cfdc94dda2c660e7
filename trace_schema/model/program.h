#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "trace_schema/model/fabric.h"
#include "trace_schema/model/op.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/model/units.h"

// What one rank does, as a causal graph. Times count from the rank's origin.

namespace commreplay {

struct Call {
  Ops ops;
  // Index into RankTrace::groups.
  int32_t group_slot = 0;
  // Index into Program::steps, or kNoIndex.
  int32_t step = kNoIndex;
  // Equal on all members of a collective.
  std::optional<int64_t> sequence;
  Batching batching = Batching::kAlone;
  // An all_to_all that may have been uneven, until its splits have been estimated.
  bool splits_unrecorded = false;
  // A flight recorder saw it still waiting when the dump was taken.
  bool unfinished = false;
  // When the host issued the call; 0 in a program without times.
  Nanos issued{0};
  // When the communication ran, waiting for late peers included.
  std::optional<TimeSpan> work;
  // A CUDA graph launched it.
  bool in_graph = false;
  Origin origin;

  bool is_point_to_point() const { return IsPointToPoint(ops.front().kind); }
  friend bool operator==(const Call&, const Call&) = default;
};

// Lane 0 stands for all host threads. The others are streams, or gloo's worker threads.
inline constexpr int32_t kProgramHostLane = 0;
// For a call whose stream is unknown: the lane that its communicator has to itself.
inline constexpr int32_t kCommunicatorLane = -1;

using NodeList = absl::InlinedVector<int32_t, 2>;

// A call, or a gap that stands for time spent on anything else. The host goes through the nodes in
// order; it carries out its own and hands over the others without waiting. A node starts when it
// has been handed over, the previous node of its lane has finished, and so have all in `after`.
struct Node {
  int32_t lane = kProgramHostLane;
  // Index into Program::calls, or kNoIndex for a gap.
  int32_t call = kNoIndex;
  // The step that the node counts towards, or kNoIndex. A step's first node is on the host lane.
  int32_t step = kNoIndex;
  // A gap's length, or the latency before a call's work starts.
  Nanos duration{0};
  // Earlier nodes, none on the host lane. Only a host node waits for a lane of another fabric.
  NodeList after;
  // The most that the recorders can have added to a gap of the host.
  Nanos recording_cost{0};

  bool is_call() const { return call != kNoIndex; }
  friend bool operator==(const Node&, const Node&) = default;
};

struct Step {
  // The profiler's number. Absent for the one step of a trace that marks none.
  std::optional<int64_t> number;
  // From the host's start of the step to the end of the last work that it launched.
  std::optional<TimeSpan> span;

  friend bool operator==(const Step&, const Step&) = default;
};

struct Program {
  // Whether the gaps and Call::issued come from recorded times.
  bool timed = false;
  std::vector<Fabric> lanes = {Fabric::kHost};
  // In node order; each has one node.
  std::vector<Call> calls;
  std::vector<Node> nodes;
  std::vector<Step> steps;

  friend bool operator==(const Program&, const Program&) = default;
};

// A rank with kernels computes on its GPU, and any other on its host.
inline Fabric ComputesOn(const Program& program) {
  return std::ranges::count(program.lanes, Fabric::kDevice) > 0 ? Fabric::kDevice : Fabric::kHost;
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_PROGRAM_H_
