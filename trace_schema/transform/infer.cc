#include "trace_schema/transform/infer.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/op_shares.h"
#include "trace_schema/transform/rank_copies.h"
#include "trace_schema/transform/tiling.h"

namespace commreplay {
namespace {

// Finds the groups of absent ranks, and adds those that no recorded rank is in.
class GroupMirror {
 public:
  explicit GroupMirror(const Workload& workload)
      : world_size_(workload.world_size),
        groups_(workload.groups),
        twin_number_(groups_.size()),
        tilings_(workload) {
    // Groups of the same members are told apart by the order in which a rank first uses them.
    for (const RankTrace& trace : workload.ranks) {
      for (const Membership& membership : trace.groups) {
        if (positions_.contains(membership.group)) continue;
        const Group& group = groups_[membership.group];
        int32_t& twin = twin_number_[membership.group];
        while (!index_.try_emplace({group.members, group.fabric, twin}, membership.group).second)
          ++twin;
        AddPositions(membership.group);
      }
    }
  }

  // The place of `absent` in its counterpart of `model`'s group. Nothing if the group has none.
  std::optional<Membership> Mirror(int32_t group, GlobalRank model, GlobalRank absent) {
    if (!positions_[group].contains(absent)) {
      const std::optional<Tiling>& tiling = tilings_.OfGroup(group);
      // A group that is no tile, such as a pipeline's first and last stage, moves with its rank.
      group = Shifted(group, tiling ? tiling->ShiftTo(absent) : absent - model);
    }
    if (group == kNoIndex) return std::nullopt;
    return Membership{group, positions_[group].at(absent)};
  }

  const Group& operator[](int32_t group) const { return groups_[group]; }
  std::optional<GroupRank> PositionOf(int32_t group, GlobalRank rank) const {
    const auto& positions = positions_.at(group);
    return positions.contains(rank) ? std::optional(positions.at(rank)) : std::nullopt;
  }
  std::vector<Group> Take() && { return std::move(groups_); }

 private:
  void AddPositions(int32_t group) {
    for (int32_t index = 0; index < groups_[group].size(); ++index) {
      positions_[group][groups_[group].members[index]] = GroupRank(index);
    }
  }

  int32_t Shifted(int32_t model, GlobalRank shift) {
    const auto [known, is_new] = shifted_.try_emplace({model, shift}, kNoIndex);
    if (!is_new) return known->second;
    Group group = groups_[model];
    for (GlobalRank& member : group.members) {
      member += shift;
      if (member < GlobalRank(0) || member >= GlobalRank(world_size_)) return kNoIndex;
    }
    const auto [entry, is_unknown] = index_.try_emplace(
        {group.members, group.fabric, twin_number_[model]}, static_cast<int32_t>(groups_.size()));
    if (is_unknown) {
      groups_.push_back(std::move(group));
      AddPositions(entry->second);
    }
    return known->second = entry->second;
  }

  const int32_t world_size_;
  std::vector<Group> groups_;
  std::vector<int32_t> twin_number_;
  std::map<std::tuple<std::vector<GlobalRank>, Fabric, int32_t>, int32_t> index_;
  std::map<int32_t, absl::flat_hash_map<GlobalRank, GroupRank>> positions_;
  Tilings tilings_;
  std::map<std::pair<int32_t, GlobalRank>, int32_t> shifted_;
};

// Gives absent ranks the programs of recorded ones. All-to-all splits are left as they are.
class RankCopier {
 public:
  RankCopier(const Workload& recorded, const std::vector<GlobalRank>& absent)
      : recorded_(recorded), absent_(absent), groups_(recorded) {}

  absl::StatusOr<Workload> Add(const std::vector<RankCopy>& copies) && {
    Workload workload = recorded_;
    workload.ranks.reserve(recorded_.ranks.size() + copies.size());
    ProgramCopies programs;
    for (const RankCopy& copy : copies) {
      CR_ASSIGN_OR_RETURN(RankTrace trace, Mirrored(copy));
      CR_ASSIGN_OR_RETURN(const std::vector<int32_t> key, KeyOf(copy, trace));
      programs.Add(static_cast<int32_t>(workload.ranks.size()), *trace.program, key);
      workload.ranks.push_back(std::move(trace));
    }
    CR_RETURN_IF_ERROR(programs.Make(workload, [&](int32_t rank) {
      return ProgramOf(copies[rank - recorded_.ranks.size()], workload.ranks[rank]);
    }));
    workload.groups = std::move(groups_).Take();
    std::ranges::sort(workload.ranks, {}, &RankTrace::rank);
    return workload;
  }

 private:
  // With its own groups, and still the model's program.
  absl::StatusOr<RankTrace> Mirrored(const RankCopy& copy) {
    const RankTrace& model = recorded_.ranks[copy.model];
    RankTrace trace = model;
    trace.rank = copy.absent;
    trace.inferred = true;
    trace.host.clear();
    for (Membership& membership : trace.groups) {
      const std::optional<Membership> mirrored =
          groups_.Mirror(membership.group, model.rank, trace.rank);
      if (!mirrored) {
        return MustRecord(recorded_, absent_,
                          fmt::format("nothing shows what rank {} has in place of {}", trace.rank,
                                      Describe(groups_[membership.group])));
      }
      membership = *mirrored;
    }
    return trace;
  }

  std::optional<GroupRank> PeerOf(const RankCopy& copy, const RankTrace& trace, int32_t slot,
                                  GroupRank models_peer) const {
    const RankTrace& model = recorded_.ranks[copy.model];
    const Membership& was = model.groups[slot];
    const Membership& now = trace.groups[slot];
    const int size = groups_[now.group].size();
    if (copy.in_ring) {
      return GroupRank(((models_peer - was.own_rank + now.own_rank).value() + size) % size);
    }
    return groups_.PositionOf(
        now.group, groups_[was.group].members[models_peer.value()] + trace.rank - model.rank);
  }

  // All that ProgramOf asks of a rank's own groups.
  absl::StatusOr<std::vector<int32_t>> KeyOf(const RankCopy& copy, const RankTrace& trace) {
    std::vector<int32_t> key = {copy.model};
    for (int32_t slot = 0; slot < std::ssize(trace.groups); ++slot) {
      const SlotUse& use = uses_.Of(trace)[slot];
      const GroupRank own_rank = trace.groups[slot].own_rank;
      const bool is_root = std::ranges::binary_search(use.roots, own_rank);
      key.push_back(is_root || use.has_uneven_share ? own_rank.value() : kNoIndex);
      for (const auto& [models_peer, kind] : use.peers) {
        const std::optional<GroupRank> peer = PeerOf(copy, trace, slot, models_peer);
        if (!peer) {
          return MustRecord(recorded_, absent_,
                            fmt::format("nothing shows the peers of rank {}", trace.rank));
        }
        key.push_back(peer->value());
      }
    }
    return key;
  }

  Program ProgramOf(const RankCopy& copy, const RankTrace& trace) const {
    const RankTrace& model = recorded_.ranks[copy.model];
    Program program = *model.program;
    for (Call& call : program.calls) {
      const Membership& now = trace.MembershipOf(call);
      const int size = groups_[now.group].size();
      for (Op& op : call.ops) {
        if (IsPointToPoint(op.kind)) {
          op.root_or_peer = *PeerOf(copy, trace, call.group_slot, op.root_or_peer);
        } else if (op.kind != Kind::kAllToAll) {
          op = Reshaped(op, {model.MembershipOf(call).own_rank, size}, {now.own_rank, size}, {},
                        std::identity());
        }
      }
    }
    return program;
  }

  const Workload& recorded_;
  const std::vector<GlobalRank>& absent_;
  GroupMirror groups_;
  SlotUses uses_;
};

}  // namespace

absl::StatusOr<Workload> InferAbsentRanks(Workload workload) {
  const std::vector<GlobalRank> absent = workload.AbsentRanks();
  return InferRanks(std::move(workload), absent);
}

absl::StatusOr<Workload> InferRanks(Workload workload, const std::vector<GlobalRank>& absent) {
  if (absent.empty()) return workload;
  CR_ASSIGN_OR_RETURN(const std::vector<RankCopy> copies, ChooseRankCopies(workload, absent));
  CR_ASSIGN_OR_RETURN(Workload whole, RankCopier(workload, absent).Add(copies));
  CR_ASSIGN_OR_RETURN(whole, InferAllToAllSplits(std::move(whole), workload));
  CR_ASSIGN_OR_RETURN(const bool fits, CallsFitTogether(whole));
  if (!fits) {
    return MustRecord(workload, absent,
                      "copies of the recorded ranks do not fit together, so the others must do "
                      "something else");
  }
  AddNote(
      whole.notes, NoteCode::kRanksInferred,
      fmt::format("There is no trace of {}. Each is given the calls and gaps of a recorded rank "
                  "in the same role, so their skew is lost.",
                  FormatRanks(absent)));
  if (std::ranges::any_of(copies, &RankCopy::in_ring)) {
    AddNote(whole.notes, NoteCode::kRingAssumed,
            "The sends and receives are taken to go round a ring. If they form an open chain, the "
            "messages between its ends are made up.");
  }
  return whole;
}

}  // namespace commreplay
