#include "trace_schema/transform/resize.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "fmt/ranges.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/dimensions.h"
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

std::vector<int32_t> GroupsInUse(const Workload& workload) {
  std::vector<bool> is_used(workload.groups.size());
  for (const RankTrace& trace : workload.ranks) {
    for (const Membership& membership : trace.groups) is_used[membership.group] = true;
  }
  std::vector<int32_t> used;
  for (int32_t group = 0; group < std::ssize(is_used); ++group) {
    if (is_used[group]) used.push_back(group);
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
  if (group.size() % axis.size != 0) return false;
  absl::flat_hash_set<GlobalRank> lines;
  for (const GlobalRank member : group.members) lines.insert(axis.Moved(member, axis, 0));
  return std::ssize(lines) == group.size() / axis.size;
}

bool SendsAlong(const Workload& workload, Axis axis) {
  SlotUses slot_uses;
  for (const RankTrace& trace : workload.ranks) {
    const std::vector<SlotUse>& uses = slot_uses.Of(trace);
    for (size_t slot = 0; slot < uses.size(); ++slot) {
      const std::vector<GlobalRank>& members = workload.groups[trace.groups[slot].group].members;
      for (const auto& [peer, kind] : uses[slot].peers) {
        if (axis.PositionOf(members[peer.value()]) != axis.PositionOf(trace.rank)) return true;
      }
    }
  }
  return false;
}

// The axes that every group either spans or lies across. The likeliest to be data-parallel come
// first: those that end furthest out, and then the longest.
std::vector<Axis> FindAxes(const Workload& workload) {
  std::vector<int32_t> divisors;
  for (int32_t divisor = workload.world_size; divisor > 0; --divisor) {
    if (workload.world_size % divisor == 0) divisors.push_back(divisor);
  }
  const std::vector<int32_t> used = GroupsInUse(workload);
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
  return axes;
}

// Whether the group ends where the job does, so that it could go on into a copy of the job.
bool IsOutermost(const Group& group, int32_t world_size) {
  const int32_t stride = group.size() > 1 ? (group.members[1] - group.members[0]).value() : 1;
  return int64_t{stride} * group.size() == world_size;
}

// Which groups may change size. It knows them by their names, which outlast a change.
class Resizable {
 public:
  // Without `names`, those that are data-parallel.
  static absl::StatusOr<Resizable> Choose(Workload& workload,
                                          const std::vector<std::string>& names) {
    const Dimensions dimensions = FindDimensions(workload);
    const auto is_data = [](const Dimension& each) {
      return each.parallelism == Parallelism::kData;
    };
    Resizable chosen;
    std::set<Parallelism> changing;
    const auto want = [&](const std::vector<int32_t>& groups) {
      for (const int32_t group : groups) {
        chosen.wanted_.insert(IdOf(workload.groups[group]));
        changing.insert(dimensions.all[dimensions.of_group[group]].parallelism);
      }
    };
    for (const std::string& name : names) {
      if (name == Name(Parallelism::kData) && std::ranges::none_of(dimensions.all, is_data)) {
        chosen.guesses_ = chosen.copies_ = true;
        continue;
      }
      CR_ASSIGN_OR_RETURN(const std::vector<int32_t> groups,
                          GroupsCalled(workload, name, workload.notes));
      want(groups);
    }
    for (const Dimension& dimension : dimensions.all) {
      if (names.empty() && is_data(dimension)) want(dimension.groups);
      if (!dimension.splits_model() || changing.contains(dimension.parallelism)) continue;
      for (const int32_t group : dimension.groups)
        chosen.fixed_.insert(IdOf(workload.groups[group]));
    }
    if (names.empty() && chosen.wanted_.empty()) {
      chosen.guesses_ = true;
      chosen.copies_ = chosen.fixed_.empty();
    }
    return chosen;
  }

  // No name says which axis is data-parallel, so the likeliest without sends along it is taken, and
  // no other.
  bool guesses() const { return guesses_ && wanted_.empty(); }

  // The best first. An axis of size 1 stands for whole copies of the job.
  std::vector<Axis> AxesOf(const Workload& workload) const {
    std::vector<const Group*> fixed;
    std::vector<const Group*> wanted;
    for (const int32_t index : GroupsInUse(workload)) {
      const Group& group = workload.groups[index];
      if (fixed_.contains(IdOf(group))) fixed.push_back(&group);
      if (wanted_.contains(IdOf(group))) wanted.push_back(&group);
    }
    std::vector<Axis> axes;
    bool has_guessed = false;
    for (const Axis axis : FindAxes(workload)) {
      const auto spans = [&](const Group* group) { return SpansWhole(*group, axis); };
      if (std::ranges::any_of(fixed, spans)) continue;
      if (std::ranges::any_of(wanted, spans) ||
          (guesses_ && !SendsAlong(workload, axis) && !std::exchange(has_guessed, true)))
        axes.push_back(axis);
    }
    const auto goes_on = [&](const Group* group) {
      return IsOutermost(*group, workload.world_size);
    };
    if (copies_ || std::ranges::any_of(wanted, goes_on)) axes.push_back({workload.world_size, 1});
    return axes;
  }

  // Whether the group takes in the members of its copies.
  bool JoinsCopies(const Group& group, int32_t world_size) const {
    return wanted_.contains(IdOf(group))
               ? IsOutermost(group, world_size)
               : group.size() == world_size && !fixed_.contains(IdOf(group));
  }

 private:
  using GroupId = std::pair<std::string, std::string>;

  static GroupId IdOf(const Group& group) { return {group.name, group.description}; }

  std::set<GroupId> wanted_;
  // They split the model, and were not named.
  std::set<GroupId> fixed_;
  bool guesses_ = false;
  bool copies_ = false;
};

void AddSuccessors(const Group& group, int32_t index, Axis from, Axis to,
                   const Resizable& resizable, Regrouping& regrouping) {
  if (from.size == 1 ? resizable.JoinsCopies(group, from.stride) : SpansWhole(group, from)) {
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

// Absent if the calls of the new ranks do not fit together.
absl::StatusOr<std::optional<Workload>> ResizeAxis(const Workload& workload,
                                                   const Resizable& resizable, Axis from,
                                                   int32_t size) {
  const Axis to{from.stride, size};
  Regrouping regrouping{.keeps_totals = true};
  for (const GlobalRank rank : FirstRanks(workload.world_size / from.size * size)) {
    regrouping.models.push_back(to.Moved(rank, from, to.PositionOf(rank) % from.size));
  }
  for (const int32_t group : GroupsInUse(workload)) {
    AddSuccessors(workload.groups[group], group, from, to, resizable, regrouping);
  }
  // Along the axis, a peer keeps its distance around the ring.
  regrouping.peer_of = [&](GlobalRank rank, GlobalRank old_peer, Kind kind) {
    const int32_t position = to.PositionOf(rank);
    int32_t distance = (from.PositionOf(old_peer) - position % from.size + from.size) % from.size;
    if (2 * distance + (kind == Kind::kRecv) > from.size) distance -= from.size;
    return from.Moved(old_peer, to, ((position + distance) % size + size) % size);
  };
  CR_ASSIGN_OR_RETURN(Workload resized, Regroup(workload, regrouping));
  CR_ASSIGN_OR_RETURN(const bool fits, CallsFitTogether(resized));
  return fits ? std::optional(std::move(resized)) : std::nullopt;
}

// Reaches `world_size` along one axis if it can. Otherwise it shortens one as far as that size
// allows, and goes on with the others. `copied` is set if the job grew by whole copies.
absl::StatusOr<std::optional<Workload>> Resized(const Workload& workload,
                                                const Resizable& resizable, int32_t world_size,
                                                bool& copied) {
  const std::vector<Axis> axes = resizable.AxesOf(workload);
  for (const bool must_reach : {true, false}) {
    for (const Axis axis : axes) {
      const int32_t others = workload.world_size / axis.size;
      const int32_t size = world_size / std::gcd(world_size, others);
      if (must_reach ? world_size % others != 0 : size >= axis.size || resizable.guesses())
        continue;
      CR_ASSIGN_OR_RETURN(std::optional<Workload> resized,
                          ResizeAxis(workload, resizable, axis, size));
      if (!resized) continue;
      copied = axis.size == 1;
      if (resized->world_size == world_size) return resized;
      return Resized(*resized, resizable, world_size, copied);
    }
  }
  return std::nullopt;
}

// For --dimension. `belongs` takes a Dimension.
template <typename Belongs>
std::vector<std::string> NamesOfDimensions(const Workload& workload, Belongs belongs) {
  std::vector<std::string> names;
  for (const Dimension& dimension : FindDimensions(workload).all) {
    if (belongs(dimension)) names.push_back(Printable(dimension.name));
  }
  return names;
}

absl::Status CannotResize(const Workload& workload, const Resizable& resizable, bool is_named,
                          int32_t world_size) {
  const auto refusal = [&](const std::string& why) {
    return InputError("{}: a job of {} ranks cannot become one of {}: {}",
                      workload.ranks.front().source, workload.world_size, world_size, why);
  };
  for (const Axis axis : resizable.AxesOf(workload)) {
    if (!ResizeAxis(workload, resizable, axis, axis.size + 1).value_or(std::nullopt)) continue;
    const std::vector<std::string> all =
        NamesOfDimensions(workload, [](const Dimension&) { return true; });
    return refusal(
        fmt::format("it is made of replicas of {}, so give a multiple of that, choose some with "
                    "--ranks, or list all that may change with --dimension (it has {})",
                    Counted(workload.world_size / axis.size, "rank"), fmt::join(all, ", ")));
  }
  const std::vector<std::string> splitting =
      NamesOfDimensions(workload, std::mem_fn(&Dimension::splits_model));
  if (is_named || splitting.empty()) {
    return refusal(
        fmt::format("its ranks are not replicas of each other{}, so choose some with --ranks",
                    is_named ? " along that --dimension" : ""));
  }
  return refusal(fmt::format(
      "it has no data-parallel dimension that can change, and another size of {} would change what "
      "each rank computes, which a trace cannot show. For the communication alone give --dimension "
      "{}, for copies of the job --dimension data, or generate the job that you mean with "
      "commreplay synth",
      fmt::join(splitting, " or "), splitting.front()));
}

std::set<std::pair<Parallelism, int>> SizesThatSplitModel(const Workload& workload) {
  std::set<std::pair<Parallelism, int>> sizes;
  for (const Dimension& dimension : FindDimensions(workload).all) {
    if (!dimension.splits_model()) continue;
    sizes.emplace(dimension.parallelism, workload.groups[dimension.groups.front()].size());
  }
  return sizes;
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

std::string DescribeBuffers(const Workload& original, const Workload& resized) {
  const auto bytes_of_first_rank = [](const Workload& workload) {
    double bytes = 0;
    for (const Call& call : workload.ranks.front().calls()) {
      for (const Op& op : call.ops)
        bytes += static_cast<double>(std::max(op.input_bytes(), op.output_bytes()).value());
    }
    return std::max(bytes, 1.0);
  };
  const double growth = bytes_of_first_rank(resized) / bytes_of_first_rank(original);
  if (growth < 1.05) return "Each rank's buffers and gaps keep their sizes.";
  return fmt::format(
      "Gaps keep their lengths, but shares are rounded up to whole elements, so rank 0's buffers "
      "are {:.2f} times as large.",
      growth);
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
  CR_ASSIGN_OR_RETURN(Workload selected, Regroup(workload, regrouping));
  CR_RETURN_IF_ERROR(CheckStillCommunicates(selected));
  AddNote(selected.notes, NoteCode::kRanksSelected,
          fmt::format("Only {} of {} {} kept, numbered from 0. Their traffic with the others is "
                      "left out, and calls that lose members are not compared with the recording.",
                      FormatRanks(ranks), workload.world_size, ranks.size() == 1 ? "is" : "are"));
  return selected;
}

absl::StatusOr<Workload> ResizeWorld(Workload workload, int32_t world_size,
                                     const std::vector<std::string>& dimensions) {
  CR_ASSIGN_OR_RETURN(const Resizable resizable, Resizable::Choose(workload, dimensions));
  if (world_size == workload.world_size) return workload;
  bool copied = false;
  CR_ASSIGN_OR_RETURN(std::optional<Workload> resized,
                      Resized(workload, resizable, world_size, copied));
  if (!resized) return CannotResize(workload, resizable, !dimensions.empty(), world_size);
  CR_RETURN_IF_ERROR(CheckStillCommunicates(*resized));
  std::string_view guess;
  if (resizable.guesses()) {
    guess =
        copied
            ? " It has no data-parallel groups, so it grows by copies that exchange no gradients."
            : " No group is described as data-parallel, so those that changed are taken to be.";
  }
  AddNote(resized->notes, NoteCode::kJobResized,
          fmt::format("The job of {} ranks is resized to {}, and its groups of {} to groups of {}. "
                      "{} Calls whose group changes size are not "
                      "compared with the recording, and the recorded step is the original job's.{}",
                      workload.world_size, world_size, GroupSizes(workload), GroupSizes(*resized),
                      DescribeBuffers(workload, *resized), guess));
  if (SizesThatSplitModel(workload) != SizesThatSplitModel(*resized)) {
    AddNote(
        resized->notes, NoteCode::kModelParallelResized,
        "A dimension that splits the model has changed, but each rank computes as much as before. "
        "So the step says nothing about how the job scales.");
  }
  return *std::move(resized);
}

}  // namespace commreplay
