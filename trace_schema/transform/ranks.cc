#include "trace_schema/transform/resize.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include <functional>
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "fmt/ranges.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/regroup.h"

namespace commreplay {
namespace {

// One axis of a mesh of ranks: a rank is (outer * size + position) * stride + inner.
struct Axis {
  int32_t stride = 1;
  int32_t size = 1;

  int32_t PositionOf(GlobalRank rank) const { return rank.value() / stride % size; }
  // The rank at `position` on `to`, whose other coordinates are those of `rank` on this axis.
  GlobalRank Moved(GlobalRank rank, Axis to, int32_t position) const {
    return GlobalRank((rank.value() / stride / size * to.size + position) * stride +
                      rank.value() % stride);
  }
};

std::set<int32_t> GroupsInUse(const Workload& workload) {
  std::set<int32_t> used;
  for (const RankTrace& trace : workload.ranks) {
    for (const Membership& membership : trace.groups) used.insert(membership.group);
  }
  return used;
}

bool LiesAcross(const Group& group, Axis axis) {
  return std::ranges::all_of(group.members, [&](GlobalRank member) {
    return axis.PositionOf(member) == axis.PositionOf(group.members.front());
  });
}

// Whether the group has, with each member, all ranks that differ from it only along the axis.
bool SpansWhole(const Group& group, Axis axis) {
  std::map<GlobalRank, int32_t> line_lengths;
  for (const GlobalRank member : group.members) ++line_lengths[axis.Moved(member, axis, 0)];
  return std::ranges::all_of(line_lengths,
                             [&](const auto& line) { return line.second == axis.size; });
}

bool SendsAlong(const Workload& workload, const std::map<Route, RouteOps>& routes, Axis axis) {
  return std::ranges::any_of(routes, [&](const auto& entry) {
    const std::vector<GlobalRank>& members = workload.groups[entry.first.group].members;
    return axis.PositionOf(members[entry.first.from.value()]) !=
           axis.PositionOf(members[entry.first.to.value()]);
  });
}

// The axes that every group either spans or lies across. The likeliest to be data-parallel come
// first: those without sends along them, then those that end furthest out, then the longest.
std::vector<Axis> FindAxes(const Workload& workload) {
  if (workload.world_size == 1) return {Axis()};
  std::vector<int32_t> divisors;
  for (int32_t divisor = workload.world_size; divisor > 0; --divisor) {
    if (workload.world_size % divisor == 0) divisors.push_back(divisor);
  }
  const std::set<int32_t> used = GroupsInUse(workload);
  std::vector<Axis> axes;
  for (const int32_t extent : divisors) {
    for (const int32_t size : divisors) {
      if (size == 1 || extent % size != 0) continue;
      const Axis axis{extent / size, size};
      if (std::ranges::all_of(used, [&](int32_t group) {
            return LiesAcross(workload.groups[group], axis) ||
                   SpansWhole(workload.groups[group], axis);
          })) {
        axes.push_back(axis);
      }
    }
  }
  const std::map<Route, RouteOps> routes = ListRoutes(workload);
  const auto is_tensor_parallel = [&](Axis axis) {
    return std::ranges::any_of(used, [&](int32_t index) {
      const Group& group = workload.groups[index];
      return group.size() == axis.size && SpansWhole(group, axis) &&
             absl::StrContains(absl::AsciiStrToLower(group.name + " " + group.description),
                               "tensor");
    });
  };
  const auto rest = std::ranges::stable_partition(
      axes, [&](Axis axis) { return !SendsAlong(workload, routes, axis); });
  const auto tensor =
      std::stable_partition(axes.begin(), rest.begin(), std::not_fn(is_tensor_parallel));
  // Whole copies of the job go before a wider tensor-parallel group, but after a longer ring.
  axes.insert(tensor == rest.begin() ? axes.end() : tensor, Axis{workload.world_size, 1});
  return axes;
}

void AddSuccessors(const Group& group, int32_t index, Axis from, Axis to, Regrouping& regrouping) {
  if (from.size == 1 ? group.size() == from.stride : SpansWhole(group, from)) {
    std::vector<GlobalRank> members;
    for (const GlobalRank member : group.members) {
      for (int32_t position = from.PositionOf(member); position < to.size; position += from.size) {
        members.push_back(from.Moved(member, to, position));
      }
    }
    if (std::ranges::is_sorted(group.members)) std::ranges::sort(members);
    regrouping.groups.push_back({index, std::move(members)});
    return;
  }
  for (int32_t position = from.PositionOf(group.members.front()); position < to.size;
       position += from.size) {
    std::vector<GlobalRank> members;
    for (const GlobalRank member : group.members)
      members.push_back(from.Moved(member, to, position));
    regrouping.groups.push_back({index, std::move(members)});
  }
}

absl::StatusOr<Workload> ResizeAxis(const Workload& workload, Axis from, int32_t size) {
  const Axis to{from.stride, size};
  Regrouping regrouping{.keeps_totals = true};
  for (const GlobalRank rank : FirstRanks(workload.world_size / from.size * size)) {
    regrouping.models.push_back(to.Moved(rank, from, to.PositionOf(rank) % from.size));
  }
  for (const int32_t group : GroupsInUse(workload)) {
    AddSuccessors(workload.groups[group], group, from, to, regrouping);
  }
  // Along the axis, a peer keeps its distance around the ring.
  regrouping.peer_of = [&](GlobalRank rank, GlobalRank old_peer, Kind kind) {
    const int32_t position = to.PositionOf(rank);
    int32_t distance = (from.PositionOf(old_peer) - position % from.size + from.size) % from.size;
    if (2 * distance + (kind == Kind::kRecv) > from.size) distance -= from.size;
    return from.Moved(old_peer, to, ((position + distance) % size + size) % size);
  };
  Workload resized = Regroup(workload, regrouping);
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(resized));
  CR_RETURN_IF_ERROR(OrderWithoutDeadlock(resized, matching).status());
  return resized;
}

// Reaches `world_size` along one axis if it can. Otherwise it shortens one as far as that size
// allows, and goes on with the others.
std::optional<Workload> Resized(const Workload& workload, int32_t world_size) {
  if (workload.world_size == world_size) return workload;
  const std::vector<Axis> axes = FindAxes(workload);
  for (const bool must_reach : {true, false}) {
    for (const Axis axis : axes) {
      const int32_t others = workload.world_size / axis.size;
      const int32_t size = world_size / std::gcd(world_size, others);
      if (must_reach ? world_size % others != 0 : size >= axis.size) continue;
      const absl::StatusOr<Workload> resized = ResizeAxis(workload, axis, size);
      if (resized.ok()) return Resized(*resized, world_size);
    }
  }
  return std::nullopt;
}

absl::Status CannotResize(const Workload& workload, int32_t world_size) {
  std::string remedy = "its ranks are not replicas of each other, so choose some with --ranks";
  for (const Axis axis : FindAxes(workload)) {
    if (!ResizeAxis(workload, axis, axis.size + 1).ok()) continue;
    remedy = fmt::format("it is made of replicas of {}, so give a multiple of that, or use --ranks",
                         Counted(workload.world_size / axis.size, "rank"));
    break;
  }
  return InputError("{}: a job of {} ranks cannot become one of {}: {}",
                    workload.ranks.front().source, workload.world_size, world_size, remedy);
}

std::string GroupSizes(const Workload& workload) {
  std::set<int> sizes;
  for (const int32_t group : GroupsInUse(workload)) sizes.insert(workload.groups[group].size());
  return fmt::format("{}", fmt::join(sizes, ", "));
}

absl::Status CheckStillCommunicates(const Workload& workload) {
  if (workload.CallCount() > 0) return absl::OkStatus();
  return InputError("no communication is left among these ranks; choose ranks that are peers");
}

}  // namespace

absl::StatusOr<Workload> SelectRanks(const Workload& workload,
                                     const std::vector<GlobalRank>& ranks) {
  const auto renumbered = [&](GlobalRank old) -> std::optional<GlobalRank> {
    const auto found = std::ranges::lower_bound(ranks, old);
    if (found == ranks.end() || *found != old) return std::nullopt;
    return GlobalRank(static_cast<int32_t>(found - ranks.begin()));
  };
  Regrouping regrouping{.models = ranks, .peer_of = [&](GlobalRank, GlobalRank old, Kind) {
                          return renumbered(old);
                        }};
  for (int32_t index = 0; index < std::ssize(workload.groups); ++index) {
    std::vector<GlobalRank> members;
    for (const GlobalRank member : workload.groups[index].members) {
      if (const std::optional<GlobalRank> kept = renumbered(member)) members.push_back(*kept);
    }
    if (!members.empty()) regrouping.groups.push_back({index, std::move(members)});
  }
  Workload selected = Regroup(workload, regrouping);
  CR_RETURN_IF_ERROR(CheckStillCommunicates(selected));
  AddNote(selected.notes, NoteCode::kRanksSelected,
          fmt::format("Only {} of {} are kept, numbered from 0. Their traffic with the others is "
                      "left out, and calls that lose members are not compared with the recording.",
                      FormatRanks(ranks), workload.world_size));
  return selected;
}

absl::StatusOr<Workload> ResizeWorld(Workload workload, int32_t world_size) {
  if (world_size == workload.world_size) return workload;
  if (workload.CallCount() / workload.world_size * world_size > kMaxCallsPerJob) {
    return InputError(
        "--world-size {} would pass the limit of {} calls a job; choose fewer --steps", world_size,
        kMaxCallsPerJob);
  }
  std::optional<Workload> resized = Resized(workload, world_size);
  if (!resized) return CannotResize(workload, world_size);
  CR_RETURN_IF_ERROR(CheckStillCommunicates(*resized));
  AddNote(resized->notes, NoteCode::kJobResized,
          fmt::format(
              "The job of {} ranks is resized to {}, and its groups of {} to groups of {}. Each "
              "rank's buffers and gaps keep their sizes. Calls whose group changes size are not "
              "compared with the recording, and the recorded step is the original job's.",
              workload.world_size, world_size, GroupSizes(workload), GroupSizes(*resized)));
  return *std::move(resized);
}

}  // namespace commreplay
