#include "tests/soak/features.h"

#include <algorithm>

#include "fmt/format.h"

namespace commreplay {
namespace {

class FeatureSet {
 public:
  explicit FeatureSet(const Workload& workload) {
    AddIf(workload.world_size == 1, "one rank");
    AddIf(workload.world_size == 2, "two ranks");
    AddIf(workload.world_size > 1 && workload.world_size % 2 == 1, "odd rank count");
    Add(workload.IsTimed() ? "timed" : "untimed");
    AddGroups(workload.groups);
    for (const RankTrace& trace : workload.ranks) {
      AddGraph(*trace.program);
      for (const Call& call : trace.calls()) {
        // A group of one proves little.
        if (workload.GroupOf(trace, call).size() > 1) AddCall(call, trace.MembershipOf(call));
      }
    }
  }

  std::set<std::string> Take() && { return std::move(names_); }

 private:
  void Add(std::string_view name) { names_.emplace(name); }
  void AddIf(bool holds, std::string_view name) {
    if (holds) Add(name);
  }

  void AddGroups(const std::vector<Group>& groups) {
    std::set<Fabric> fabrics;
    for (const Group& group : groups) {
      fabrics.insert(group.fabric);
      AddIf(group.size() == 1, "group of one");
      AddIf(!std::ranges::is_sorted(group.members), "members out of order");
      for (const Group& other : groups) {
        const int64_t shared = std::ranges::count_if(group.members, [&](GlobalRank member) {
          return std::ranges::count(other.members, member) > 0;
        });
        AddIf(shared > 0 && shared < group.size() && shared < other.size(), "overlapping groups");
      }
    }
    Add(fabrics.size() > 1                ? "GPU and CPU groups"
        : fabrics.contains(Fabric::kHost) ? "CPU groups only"
                                          : "GPU groups only");
  }

  void AddGraph(const Program& program) {
    Add(program.steps.size() > 1 ? "several steps" : "one step");
    AddIf(program.lanes.size() > 3, "several streams");
    for (const Node& node : program.nodes) {
      const std::string_view waiter = node.lane == kProgramHostLane ? "host" : "stream";
      AddIf(!node.after.empty(), fmt::format("{} waits", waiter));
      AddIf(!node.is_call() && node.duration > Nanos(0), fmt::format("{} gap", waiter));
    }
  }

  void AddCall(const Call& call, const Membership& membership) {
    AddIf(call.ops.size() > 1, call.is_point_to_point() ? "batch" : "coalesced");
    AddIf(call.is_point_to_point() && call.batching == Batching::kAlone, "lone message");
    AddIf(call.batching == Batching::kUnrecorded, "batches unrecorded");
    AddIf(call.sequence.has_value(), "sequence numbers");
    for (const Op& op : call.ops) {
      Add(Name(op.kind));
      if (op.kind == Kind::kBarrier) continue;
      Add(Name(op.type));
      AddIf(Info(op.kind).reduces, Name(op.reduce_op));
      AddIf(op.in_place, fmt::format("{} in place", Name(op.kind)));
      AddIf(op.splits != nullptr, fmt::format("uneven {}", Name(op.kind)));
      AddIf(Info(op.kind).rooted() && op.root_or_peer != GroupRank(0), "root");
      AddIf(call.is_point_to_point() && op.root_or_peer == membership.own_rank, "message to self");
      AddIf(op.tag != 0, "tag");
      AddIf(op.input + op.output == Elements(0), "empty");
      AddIf(op.input_bytes() > Bytes(64 << 10), "large");
      AddIf(op.input_bytes().value() % 4 != 0, "unaligned size");
      AddIf(op.input_misalignment % 16 != 0, "unaligned buffer");
    }
  }

  std::set<std::string> names_;
};

}  // namespace

std::set<std::string> FeaturesOf(const Workload& workload) { return FeatureSet(workload).Take(); }

}  // namespace commreplay
