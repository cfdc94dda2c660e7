#include "trace_schema/transform/dimensions.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/select.h"

namespace commreplay {
namespace {

// In the words of PyTorch's meshes, torchtitan, Megatron and the inference servers.
Parallelism ParallelismInName(const std::string& name) {
  const std::set<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(name), absl::ByAnyChar("_-:. 0123456789"));
  const auto has = [&](std::initializer_list<const char*> some) {
    return std::ranges::any_of(some, [&](const char* word) { return words.contains(word); });
  };
  const bool tensor = has({"tp", "etp", "tensor"});
  if (has({"dp", "edp", "data", "ddp", "fsdp", "efsdp", "hsdp", "replicate", "shard", "batch"})) {
    return tensor ? Parallelism::kUnknown : Parallelism::kData;
  }
  if (tensor) return Parallelism::kTensor;
  if (has({"pp", "pipe", "pipeline"})) return Parallelism::kPipeline;
  if (has({"ep", "expert", "experts"})) return Parallelism::kExpert;
  return has({"cp", "context", "sp", "sequence"}) ? Parallelism::kContext : Parallelism::kUnknown;
}

// Empty if there is none. PyTorch names a group by a number, or by a hash of its members.
std::string GivenName(const Group& group) {
  if (!group.description.empty() && group.description != "undefined") return group.description;
  if (group.name.starts_with("unnamed")) return "";
  constexpr size_t kShortestHash = 16;
  const auto is_digit =
      group.name.size() < kShortestHash ? absl::ascii_isdigit : absl::ascii_isxdigit;
  return std::ranges::all_of(group.name, is_digit) ? "" : group.name;
}

std::string NameOfShape(const Group& group, int32_t world_size) {
  // Some traces leave out the description of PyTorch's first group.
  if (group.size() == world_size) return group.name == "0" ? "default_pg" : "world";
  const int32_t stride = std::abs((group.members[1] - group.members[0]).value());
  return fmt::format("groups_of_{}{}", group.size(),
                     stride == 1 ? "" : fmt::format("_stride_{}", stride));
}

// Each layer reduces activations of one size, from the start of the forward pass. Gradients come
// after that pass, which is a third of a step's compute.
bool ReducesActivations(const Workload& workload, int32_t group) {
  constexpr int64_t kLeastInStep = 8;
  constexpr Bytes kLeastSize{1024};
  constexpr double kLatestStart = 0.2;
  const int32_t first = workload.IndexOf(workload.groups[group].members.front());
  if (first == kNoIndex) return false;
  const RankTrace& trace = workload.ranks[first];
  const Program& program = *trace.program;
  const Fabric computes_on = ComputesOn(program);
  struct OfSize {
    int64_t calls = 0;
    Nanos compute_before{0};
  };
  std::map<Bytes, OfSize> by_size;
  int64_t calls = 0;
  Nanos compute{0};
  for (const Node& node : program.nodes) {
    if (node.step != 0) continue;
    if (!node.is_call() && program.lanes[node.lane] == computes_on) compute += node.duration;
    if (!node.is_call() || trace.MembershipOf(program.calls[node.call]).group != group) continue;
    const Op& op = program.calls[node.call].ops.front();
    if (op.input_bytes() < kLeastSize) continue;
    ++calls;
    if (op.kind == Kind::kAllReduce)
      ++by_size.try_emplace(op.input_bytes(), OfSize{0, compute}).first->second.calls;
  }
  return std::ranges::any_of(by_size, [&](const auto& entry) {
    const OfSize& each = entry.second;
    return each.calls >= kLeastInStep && 2 * each.calls > calls &&
           each.compute_before < kLatestStart * compute;
  });
}

Parallelism ParallelismOf(const Workload& workload, int32_t group) {
  const Parallelism named = ParallelismInName(GivenName(workload.groups[group]));
  if (named != Parallelism::kUnknown) return named;
  const bool is_tensor =
      HasNote(workload.notes, NoteCode::kInferenceServer) || ReducesActivations(workload, group);
  return is_tensor ? Parallelism::kTensor : Parallelism::kUnknown;
}

// Whether a dimension of no known parallelism has the calls that `name` would make.
bool CouldBe(const Workload& workload, const Dimension& dimension, std::string_view name) {
  const int32_t group = dimension.groups.front();
  const auto shows = [&](Kind kind) {
    if (name == Name(Parallelism::kPipeline)) return IsPointToPoint(kind);
    if (name == Name(Parallelism::kExpert)) return kind == Kind::kAllToAll;
    return name == Name(Parallelism::kData) && Info(kind).reduces;
  };
  return dimension.parallelism == Parallelism::kUnknown &&
         std::ranges::any_of(workload.groups[group].members, [&](GlobalRank member) {
           if (workload.IndexOf(member) == kNoIndex) return false;
           const RankTrace& trace = workload.ranks[workload.IndexOf(member)];
           return std::ranges::any_of(trace.calls(), [&](const Call& call) {
             return trace.MembershipOf(call).group == group && shows(call.ops.front().kind);
           });
         });
}

}  // namespace

std::string_view Name(Parallelism parallelism) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "data", "tensor", "pipeline", "expert", "context"});
  return kNames.at(static_cast<size_t>(parallelism));
}

Dimensions FindDimensions(const Workload& workload) {
  std::vector<bool> used(workload.groups.size());
  for (const RankTrace& trace : workload.ranks) {
    for (const Membership& membership : trace.groups) used[membership.group] = true;
  }
  CopyToAlikeGroups(workload, [&](int32_t /*from*/, int32_t to) { used[to] = true; });
  Dimensions found{.of_group = std::vector<int32_t>(used.size(), kNoIndex)};
  std::map<std::string, int32_t> by_name;
  for (int32_t index = 0; index < std::ssize(used); ++index) {
    const Group& group = workload.groups[index];
    if (!used[index] || group.size() < 2) continue;
    std::string name = GivenName(group);
    if (name.empty()) name = NameOfShape(group, workload.world_size);
    const auto [entry, is_new] = by_name.try_emplace(name, found.all.size());
    if (is_new) found.all.push_back({name, ParallelismOf(workload, index)});
    found.of_group[index] = entry->second;
    found.all[entry->second].groups.push_back(index);
  }
  return found;
}

absl::StatusOr<std::vector<int32_t>> GroupsCalled(const Workload& workload, const std::string& name,
                                                  Notes& notes) {
  const Dimensions dimensions = FindDimensions(workload);
  std::vector<int32_t> by_name;
  std::vector<int32_t> by_parallelism;
  for (int32_t group = 0; group < std::ssize(workload.groups); ++group) {
    if (dimensions.of_group[group] == kNoIndex) continue;
    const Dimension& dimension = dimensions.all[dimensions.of_group[group]];
    if (IsCalled(workload.groups[group], name) || absl::EqualsIgnoreCase(dimension.name, name) ||
        absl::EqualsIgnoreCase(dimension.name, "mesh_" + name)) {
      by_name.push_back(group);
    }
    if (Name(dimension.parallelism) == name) by_parallelism.push_back(group);
  }
  if (!name.empty() && !by_name.empty()) return by_name;
  if (!name.empty() && !by_parallelism.empty()) return by_parallelism;
  const auto could_be = [&](const Dimension& each) { return CouldBe(workload, each, name); };
  if (std::ranges::count_if(dimensions.all, could_be) == 1) {
    const Dimension& only = *std::ranges::find_if(dimensions.all, could_be);
    AddNote(notes, NoteCode::kDimensionAssumed,
            fmt::format(
                "No group is described as {}-parallel, so that is taken to mean all calls on {}.",
                name, only.name));
    return only.groups;
  }
  constexpr size_t kMostNamed = 12;
  std::vector<std::string> names;
  for (const Dimension& dimension : dimensions.all) {
    if (names.size() < kMostNamed) names.push_back(Printable(dimension.name));
  }
  return InputError("the job has no dimension or group \"{}\" with calls; it has {}{}",
                    Printable(name),
                    names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")),
                    names.size() < dimensions.all.size() ? " and more" : "");
}

}  // namespace commreplay
