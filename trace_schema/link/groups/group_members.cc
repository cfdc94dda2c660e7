#include "trace_schema/link/groups/groups.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "fmt/ranges.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// One rank's view of one group.
struct Slot {
  int32_t rank_index = 0;
  int32_t slot = 0;
};

// What all members of a group have in common: its collectives, but for sizes that may be uneven.
size_t Signature(const RankTrace& trace, int32_t slot) {
  size_t signature = 0;
  for (const Call& call : trace.calls()) {
    if (call.group_slot != slot || call.is_point_to_point()) continue;
    const Op& op = call.ops.front();
    const bool same_size = op.kind == Kind::kAllReduce || op.kind == Kind::kBroadcast;
    signature = absl::HashOf(signature, op.kind, op.type, same_size ? op.input : Elements(0));
  }
  return signature;
}

// The evenly strided group of `size` that has `rank` at `own_rank`, as device meshes make them.
std::optional<MemberList> StridedGroup(GlobalRank rank, std::optional<GroupRank> own_rank,
                                       int32_t size, int32_t world_size) {
  for (int64_t stride = 1; stride * size <= world_size; ++stride) {
    const int64_t position = rank.value() / stride % size;
    if (world_size % (stride * size) != 0 || (own_rank && own_rank->value() != position)) continue;
    return MemberList::Strided(rank - GlobalRank(static_cast<int32_t>(position * stride)),
                               static_cast<int32_t>(stride), size);
  }
  return std::nullopt;
}

// PyTorch lists a group as large as the world in rising order, whatever its real one. The ranks'
// own places in it then show the order.
std::set<std::string> PermutedGroups(std::span<const UnlinkedRank> ranks) {
  const auto world = MemberList::Strided(GlobalRank(0), 1, static_cast<int32_t>(ranks.size()));
  std::set<std::string> names;
  for (const UnlinkedRank& rank : ranks) {
    for (const RecordedGroup& group : rank.groups) {
      if (!group.name.empty() && group.own_rank &&
          group.own_rank->value() != rank.trace.rank.value() && group.members == world) {
        names.insert(group.name);
      }
    }
  }
  return names;
}

class MemberFinder {
 public:
  MemberFinder(std::span<const UnlinkedRank> ranks, int32_t world_size, Notes& notes)
      : ranks_(ranks), world_size_(world_size), notes_(notes), members_(ranks.size()) {}

  absl::StatusOr<std::vector<std::vector<SharedMembers>>> Find() && {
    std::map<std::string, std::vector<Slot>> named;
    std::vector<Slot> unnamed;
    const std::set<std::string> permuted = PermutedGroups(ranks_);
    for (int32_t index = 0; index < std::ssize(ranks_); ++index) {
      members_[index].resize(ranks_[index].groups.size());
      std::vector<bool> used(members_[index].size());
      for (const Call& call : ranks_[index].trace.calls()) used[call.group_slot] = true;
      for (int32_t number = 0; number < std::ssize(used); ++number) {
        const Slot slot{index, number};
        const RecordedGroup& group = GroupAt(slot);
        if (!group.members.empty() && !permuted.contains(group.name)) {
          Set(slot, Intern(group.members));
          if (!group.name.empty()) listed_[group.name].insert(members_[index][number]);
        } else if (used[number]) {
          (group.name.empty() ? unnamed : named[group.name]).push_back(slot);
        }
      }
    }
    for (const auto& [name, slots] : named) CR_RETURN_IF_ERROR(FindNamed(name, slots));
    if (!PartitionBySignature(unnamed)) {
      for (const Slot slot : unnamed) CR_RETURN_IF_ERROR(Assume(slot));
    }
    return std::move(members_);
  }

 private:
  const RecordedGroup& GroupAt(Slot slot) const {
    return ranks_[slot.rank_index].groups[slot.slot];
  }
  const RankTrace& TraceAt(Slot slot) const { return ranks_[slot.rank_index].trace; }
  void Set(Slot slot, SharedMembers members) {
    members_[slot.rank_index][slot.slot] = std::move(members);
  }

  SharedMembers Intern(const MemberList& members) {
    SharedMembers& shared = interned_[members];
    if (!shared) shared = std::make_shared<const std::vector<GlobalRank>>(members.ToVector());
    return shared;
  }

  SharedMembers World() {
    if (!world_) world_ = Intern(FirstRanks(world_size_));
    return world_;
  }

  absl::Status FindNamed(const std::string& name, std::vector<Slot> slots) {
    std::erase_if(slots, [&](Slot slot) {
      for (const SharedMembers& members : listed_[name]) {
        if (std::ranges::find(*members, TraceAt(slot).rank) == members->end()) continue;
        Set(slot, members);
        return true;
      }
      return false;
    });
    if (slots.empty()) return absl::OkStatus();
    const bool all_present = std::ssize(ranks_) == world_size_;
    if (auto parts = Partition(slots); parts && (all_present || GroupAt(slots.front()).size)) {
      // Disjoint groups can share a name, so only a whole job shows that there is just one.
      const bool is_stated = all_present && parts->size() == 1 && StateTheirPlaces(slots);
      for (const std::vector<Slot>& part : *parts) {
        SetToEachOther(part);
        if (!is_stated) NoteMembersFound(part);
      }
      return absl::OkStatus();
    }
    for (const Slot slot : slots) CR_RETURN_IF_ERROR(Assume(slot));
    return absl::OkStatus();
  }

  bool StateTheirPlaces(const std::vector<Slot>& slots) const {
    return std::ranges::all_of(
        slots, [&](Slot slot) { return GroupAt(slot).own_rank && GroupAt(slot).size; });
  }

  // Splits `slots` into whole groups, each in group-rank order. Where several ranks have one group
  // rank, the k-th of them goes with the k-th of every other, which fits all strided layouts.
  std::optional<std::vector<std::vector<Slot>>> Partition(const std::vector<Slot>& slots) const {
    std::map<int32_t, std::vector<Slot>> by_own_rank;
    for (const Slot slot : slots) {
      const std::optional<GroupRank> own_rank = GroupAt(slot).own_rank;
      // Fabrics of one name give a rank several slots; they are not several members.
      std::vector<Slot>& same =
          by_own_rank[own_rank ? own_rank->value() : static_cast<int32_t>(by_own_rank.size())];
      if (!same.empty() && same.back().rank_index == slot.rank_index) return std::nullopt;
      same.push_back(slot);
    }
    const auto size = static_cast<int32_t>(by_own_rank.size());
    std::vector<std::vector<Slot>> parts(by_own_rank.begin()->second.size());
    for (const auto& [own_rank, same] : by_own_rank) {
      if (own_rank < 0 || own_rank >= size || same.size() != parts.size()) return std::nullopt;
      for (size_t part = 0; part < parts.size(); ++part) {
        if (GroupAt(same[part]).size.value_or(size) != size) return std::nullopt;
        parts[part].push_back(same[part]);
      }
    }
    return parts;
  }

  void SetToEachOther(const std::vector<Slot>& part) {
    std::vector<GlobalRank> ranks;
    for (const Slot slot : part) ranks.push_back(TraceAt(slot).rank);
    const SharedMembers members = Intern(ranks);
    for (const Slot slot : part) Set(slot, members);
  }

  void NoteMembersFound(const std::vector<Slot>& part) {
    const std::optional<int32_t> size = GroupAt(part.front()).size;
    if (size == world_size_ || size == 1) return;
    AddNote(notes_, NoteCode::kMembersFromCalls,
            "The trace does not list the members of some groups. They were found from the ranks "
            "that make the same calls.");
  }

  // Old traces name a group by a pointer, which differs between ranks. Ranks that make the same
  // calls and have distinct group ranks are its members, if that accounts for every such group.
  bool PartitionBySignature(const std::vector<Slot>& slots) {
    if (std::ssize(ranks_) < world_size_) return false;
    std::map<std::tuple<Fabric, size_t, int32_t>, std::vector<Slot>> alike;
    std::map<std::pair<int32_t, size_t>, int32_t> seen_on_rank;
    for (const Slot slot : slots) {
      if (!GroupAt(slot).own_rank) return false;
      const size_t signature = Signature(TraceAt(slot), slot.slot);
      const int32_t occurrence = seen_on_rank[{slot.rank_index, signature}]++;
      alike[{GroupAt(slot).fabric, signature, occurrence}].push_back(slot);
    }
    std::vector<std::vector<Slot>> all_parts;
    for (const auto& [key, same] : alike) {
      const std::optional<std::vector<std::vector<Slot>>> parts = Partition(same);
      if (!parts) return false;
      all_parts.insert(all_parts.end(), parts->begin(), parts->end());
    }
    for (const std::vector<Slot>& part : all_parts) {
      SetToEachOther(part);
      NoteMembersFound(part);
    }
    return true;
  }

  // The members of all of the rank's declared groups that could be the group at `slot`.
  std::set<SharedMembers> DeclaredCandidates(Slot slot) const {
    const RecordedGroup& unknown = GroupAt(slot);
    const std::vector<RecordedGroup>& groups = ranks_[slot.rank_index].groups;
    std::set<SharedMembers> candidates;
    for (size_t number = 0; unknown.name.empty() && number < groups.size(); ++number) {
      const auto size = static_cast<int32_t>(groups[number].members.size());
      if (size > 0 && unknown.size.value_or(std::max(size, 2)) == size) {
        candidates.insert(members_[slot.rank_index][number]);
      }
    }
    return candidates;
  }

  absl::Status Assume(Slot slot) {
    const RecordedGroup& group = GroupAt(slot);
    const RankTrace& trace = TraceAt(slot);
    const std::set<SharedMembers> declared = DeclaredCandidates(slot);
    const bool is_ambiguous = group.fabric == Fabric::kHost && NoteAmbiguous(slot, declared);
    if (group.size.value_or(world_size_) == world_size_) {
      if (group.own_rank && group.own_rank->value() != trace.rank.value() && !group.size) {
        return CannotTell(trace);
      }
      Set(slot, World());
      if (!group.size && world_size_ > 1 && !is_ambiguous) NoteWorldAssumed(declared.size() > 1);
      return absl::OkStatus();
    }
    if (declared.size() == 1) {
      Set(slot, *declared.begin());
      AddNote(notes_, NoteCode::kGroupsFromSizes,
              fmt::format("Some calls name no group, but their sizes show that it has {}. They are "
                          "taken to be on the only listed group of that size.",
                          Counted(*group.size, "member")));
      return absl::OkStatus();
    }
    const auto strided = StridedGroup(trace.rank, group.own_rank, *group.size, world_size_);
    if (!strided) return CannotTell(trace);
    Set(slot, Intern(*strided));
    if (*group.size == 1 || is_ambiguous) return absl::OkStatus();
    AddNote(
        notes_, NoteCode::kMembersEvenlySpaced,
        fmt::format("The trace does not list the members of a group of {}. They are taken to be "
                    "the nearest evenly spaced ranks.",
                    *group.size));
    return absl::OkStatus();
  }

  // Describes the `candidates`, and the declared groups that fit but show only their size.
  std::set<std::string> DescribeCandidates(Slot slot,
                                           const std::set<SharedMembers>& candidates) const {
    std::set<std::string> lists;
    if (!GroupAt(slot).name.empty()) return lists;
    for (const SharedMembers& members : candidates) lists.insert(FormatRanks(*members));
    for (const RecordedGroup& group : ranks_[slot.rank_index].groups) {
      const int32_t size = group.size.value_or(0);
      if (!group.name.empty() && group.members.empty() && size > 1 && size < world_size_ &&
          GroupAt(slot).size.value_or(size) == size) {
        lists.insert(fmt::format("a group of {}", size));
      }
    }
    return lists;
  }

  // Returns false if no data depends on a choice. Messages have partners that confirm theirs.
  bool NoteAmbiguous(Slot slot, const std::set<SharedMembers>& candidates) {
    const RankTrace& trace = TraceAt(slot);
    const auto call = std::ranges::find_if(trace.calls(), [&](const Call& each) {
      return each.group_slot == slot.slot && !each.is_point_to_point() &&
             each.ops.front().kind != Kind::kBarrier;
    });
    if (call == trace.calls().end()) return false;
    const std::set<std::string> lists = DescribeCandidates(slot, candidates);
    if (lists.size() < 2) return false;
    if (HasNote(notes_, NoteCode::kGroupsAmbiguous)) return true;
    AddNote(notes_, NoteCode::kGroupsAmbiguous,
            fmt::format("Gloo does not record a call's group, and the {} of rank {} fits {} of the "
                        "listed ones ({}). Record the job with commreplay_capture, or add its "
                        "flight recorder dumps; both name the groups.",
                        Name(call->ops.front().kind), trace.rank, lists.size(),
                        fmt::join(lists, "; ")));
    return true;
  }

  void NoteWorldAssumed(bool has_other_groups) {
    std::string message =
        "The trace does not say which ranks take part in some calls. They are taken to be all.";
    if (has_other_groups) {
      message +=
          " The job has smaller groups too, so this may be wrong and the figures with it: add its "
          "flight recorder dumps, which name the groups of collectives.";
    }
    AddNote(notes_, has_other_groups ? NoteCode::kWorldGroupDoubtful : NoteCode::kWorldGroupAssumed,
            std::move(message));
  }

  static absl::Status CannotTell(const RankTrace& trace) {
    return InputError(
        "{}: the trace does not list the members of a group that rank {} uses, and the other "
        "files do not show them; give the traces of all ranks, or their flight recorder dumps",
        trace.source, trace.rank);
  }

  const std::span<const UnlinkedRank> ranks_;
  const int32_t world_size_;
  Notes& notes_;
  std::vector<std::vector<SharedMembers>> members_;
  absl::flat_hash_map<MemberList, SharedMembers> interned_;
  SharedMembers world_;
  // The lists of members that some rank recorded under a name.
  std::map<std::string, std::set<SharedMembers>> listed_;
};

}  // namespace

absl::StatusOr<std::vector<std::vector<SharedMembers>>> FindGroupMembers(
    std::span<const UnlinkedRank> ranks, int32_t world_size, Notes& notes) {
  return MemberFinder(ranks, world_size, notes).Find();
}

absl::Status CheckGroupsAreKnown(const Workload& workload) {
  for (const Note& note : workload.notes) {
    if (note.code != NoteCode::kGroupsAmbiguous) continue;
    return InputError("{} and the other files: {}", workload.ranks.front().source, note.message);
  }
  return absl::OkStatus();
}

}  // namespace commreplay
