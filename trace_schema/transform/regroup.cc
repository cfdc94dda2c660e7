#include "trace_schema/transform/regroup.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/op_shares.h"

namespace commreplay {
namespace {

// How the members of a new group relate to those of its model.
struct Seating {
  std::vector<GroupRank> models;
  // For each old member, the first new one that is modelled on it; else the first of all.
  std::vector<GroupRank> heirs;
  // The same for all seatings with these `models`.
  int32_t pattern = 0;
};

class Regrouper {
 public:
  Regrouper(const Workload& old, const Regrouping& regrouping)
      : old_(old), regrouping_(regrouping), successors_(regrouping.models.size()) {}

  absl::StatusOr<Workload> Build() && {
    Workload workload{.world_size = static_cast<int32_t>(regrouping_.models.size()),
                      .notes = old_.notes,
                      .own_step = old_.own_step};
    for (const Regrouping::NewGroup& group : regrouping_.groups) {
      AddSeating(group);
      const Group& model = old_.groups[group.model];
      workload.groups.push_back({model.name, model.description, group.members, model.fabric});
    }
    for (Successors& each : successors_) std::ranges::sort(each, {}, &Successor::model);
    std::vector<bool> has_heir(old_.world_size);
    ProgramCopies copies;
    workload.ranks.reserve(workload.world_size);
    for (const GlobalRank rank : FirstRanks(workload.world_size)) {
      const RankTrace& model = ModelOf(rank);
      RankTrace& trace = workload.ranks.emplace_back(model);
      trace.rank = rank;
      trace.inferred |= has_heir[model.rank.value()];
      has_heir[model.rank.value()] = true;
      for (Membership& membership : trace.groups)
        membership = SuccessorOf(rank, membership.group).value();
      copies.Add(rank.value(), *model.program, KeyOf(trace));
    }
    CR_RETURN_IF_ERROR(
        copies.Make(workload, [&](int32_t rank) { return ProgramOf(workload.ranks[rank]); }));
    return workload;
  }

 private:
  // A new rank's place in the successor of an old group.
  struct Successor {
    int32_t model = 0;
    Membership membership;
  };
  using Successors = absl::InlinedVector<Successor, 4>;

  const RankTrace& ModelOf(GlobalRank rank) const {
    return old_.ranks[old_.IndexOf(regrouping_.models[rank.value()])];
  }

  std::optional<Membership> SuccessorOf(GlobalRank rank, int32_t old_group) const {
    const Successors& all = successors_[rank.value()];
    const auto found = std::ranges::lower_bound(all, old_group, {}, &Successor::model);
    if (found == all.end() || found->model != old_group) return std::nullopt;
    return found->membership;
  }

  void AddSeating(const Regrouping::NewGroup& group) {
    const std::vector<GlobalRank>& old_members = old_.groups[group.model].members;
    absl::flat_hash_map<GlobalRank, GroupRank> old_positions;
    for (int32_t index = 0; index < std::ssize(old_members); ++index) {
      old_positions[old_members[index]] = GroupRank(index);
    }
    Seating seating{.models = std::vector<GroupRank>(group.members.size()),
                    .heirs = std::vector<GroupRank>(old_members.size())};
    for (auto index = static_cast<int32_t>(group.members.size()); index-- > 0;) {
      const GlobalRank member = group.members[index];
      seating.models[index] = old_positions.at(regrouping_.models[member.value()]);
      seating.heirs[seating.models[index].value()] = GroupRank(index);
      successors_[member.value()].push_back(
          {group.model, {static_cast<int32_t>(seatings_.size()), GroupRank(index)}});
    }
    seating.pattern = patterns_.try_emplace(seating.models, patterns_.size()).first->second;
    seatings_.push_back(std::move(seating));
  }

  // The new peer of `trace` in a slot, if it has one.
  std::optional<GroupRank> PeerOf(const RankTrace& trace, int32_t slot, GroupRank old_peer,
                                  Kind kind) const {
    const int32_t old_group = ModelOf(trace.rank).groups[slot].group;
    const std::optional<GlobalRank> peer =
        regrouping_.peer_of(trace.rank, old_.groups[old_group].members[old_peer.value()], kind);
    const std::optional<Membership> place = peer ? SuccessorOf(*peer, old_group) : std::nullopt;
    if (!place || place->group != trace.groups[slot].group) return std::nullopt;
    return place->own_rank;
  }

  // All that ProgramOf asks of a rank's new groups.
  std::vector<int32_t> KeyOf(const RankTrace& trace) {
    const std::vector<SlotUse>& uses = uses_.Of(trace);
    std::vector<int32_t> key;
    for (int32_t slot = 0; slot < std::ssize(uses); ++slot) {
      const auto [group, own_rank] = trace.groups[slot];
      const Seating& seating = seatings_[group];
      const SlotUse& use = uses[slot];
      key.insert(key.end(), {static_cast<int32_t>(seating.heirs.size()),
                             static_cast<int32_t>(seating.models.size()),
                             use.is_uneven() ? seating.pattern : kNoIndex,
                             use.has_uneven_share ? own_rank.value() : kNoIndex});
      for (const GroupRank root : use.roots) {
        const GroupRank heir = seating.heirs[root.value()];
        key.insert(key.end(), {heir.value(), heir == own_rank});
      }
      for (const auto& [peer, kind] : use.peers) {
        key.push_back(PeerOf(trace, slot, peer, kind).value_or(kUnknownPartner).value());
      }
    }
    return key;
  }

  Program ProgramOf(RankTrace trace) {
    const RankTrace& model = ModelOf(trace.rank);
    Program program = *model.program;
    std::vector<bool> dropped;
    for (Call& call : program.calls) {
      const Membership& was = model.MembershipOf(call);
      if (call.is_point_to_point()) {
        Redirect(call, trace);
      } else {
        Reshape(call, {was.own_rank, old_.groups[was.group].size()}, trace.MembershipOf(call));
      }
      dropped.push_back(call.ops.empty());
    }
    trace.program = std::make_shared<const Program>(std::move(program));
    return *WithoutCalls(std::move(trace), dropped, DroppedTime::kRemoved).program;
  }

  void Redirect(Call& call, const RankTrace& trace) const {
    Ops kept;
    for (Op op : call.ops) {
      const std::optional<GroupRank> peer =
          PeerOf(trace, call.group_slot, op.root_or_peer, op.kind);
      if (!peer) continue;
      op.root_or_peer = *peer;
      kept.push_back(op);
    }
    if (kept.size() < call.ops.size()) ForgetRecordedTime(call);
    call.ops = std::move(kept);
  }

  void Reshape(Call& call, Seat from, const Membership& now) {
    const Seating& seating = seatings_[now.group];
    const Seat to{now.own_rank, static_cast<int>(seating.models.size())};
    for (Op& op : call.ops) {
      if (Info(op.kind).rooted()) op.root_or_peer = seating.heirs[op.root_or_peer.value()];
      const bool resizes = regrouping_.keeps_totals && HasShares(op.kind);
      op = Reshaped(op, from, to, seating.models, [&](Elements share) {
        return resizes ? (share * from.group_size + Elements(to.group_size - 1)) / to.group_size
                       : share;
      });
      splits_.Share(op);
    }
    if (to.group_size != from.group_size) ForgetRecordedTime(call);
  }

  const Workload& old_;
  const Regrouping& regrouping_;
  std::vector<Seating> seatings_;
  absl::flat_hash_map<std::vector<GroupRank>, int32_t> patterns_;
  // By new rank, and sorted by the old group.
  std::vector<Successors> successors_;
  SlotUses uses_;
  SplitsPool splits_;
};

}  // namespace

absl::StatusOr<Workload> Regroup(const Workload& workload, const Regrouping& regrouping) {
  return Regrouper(workload, regrouping).Build();
}

}  // namespace commreplay
