#include "trace_schema/transform/regroup.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/transform/op_shares.h"

namespace commreplay {
namespace {

// How the members of a new group relate to those of its model.
struct Seating {
  std::vector<GroupRank> models;
  // For each old member, the first new one that is modelled on it; else the first of all.
  std::vector<GroupRank> heirs;
  absl::flat_hash_map<GlobalRank, GroupRank> positions;
};

class Regrouper {
 public:
  Regrouper(const Workload& old, const Regrouping& regrouping)
      : old_(old), regrouping_(regrouping), memberships_(regrouping.models.size()) {}

  Workload Build() && {
    Workload workload{.world_size = static_cast<int32_t>(regrouping_.models.size()),
                      .notes = old_.notes,
                      .own_step = old_.own_step};
    for (const Regrouping::NewGroup& group : regrouping_.groups) {
      AddSeating(group);
      workload.groups.push_back(old_.groups[group.model]);
      workload.groups.back().members = group.members;
    }
    std::vector<bool> has_heir(old_.world_size);
    for (const GlobalRank rank : FirstRanks(workload.world_size)) {
      const GlobalRank model = regrouping_.models[rank.value()];
      RankTrace& trace =
          workload.ranks.emplace_back(MakeRank(rank, old_.ranks[old_.IndexOf(model)]));
      trace.inferred |= has_heir[model.value()];
      has_heir[model.value()] = true;
    }
    return workload;
  }

 private:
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
      seating.heirs[seating.models[index].value()] = seating.positions[member] = GroupRank(index);
      memberships_[member.value()][group.model] = {static_cast<int32_t>(seatings_.size()),
                                                   GroupRank(index)};
    }
    seatings_.push_back(std::move(seating));
  }

  RankTrace MakeRank(GlobalRank rank, const RankTrace& model) {
    RankTrace trace = model;
    trace.rank = rank;
    for (Membership& membership : trace.groups) {
      membership = memberships_[rank.value()].at(membership.group);
    }
    Program program = *model.program;
    std::vector<bool> dropped;
    for (Call& call : program.calls) {
      const Membership& was = model.MembershipOf(call);
      if (call.is_point_to_point()) {
        Redirect(call, rank, old_.groups[was.group], seatings_[trace.MembershipOf(call).group]);
      } else {
        Reshape(call, {was.own_rank, old_.groups[was.group].size()}, trace.MembershipOf(call));
      }
      dropped.push_back(call.ops.empty());
    }
    RankTrace changed = trace;
    changed.program = std::make_shared<const Program>(std::move(program));
    sharing_.Replace(trace, WithoutCalls(std::move(changed), dropped, DroppedTime::kRemoved));
    return trace;
  }

  void Redirect(Call& call, GlobalRank rank, const Group& old_group, const Seating& seating) const {
    Ops kept;
    for (Op op : call.ops) {
      const std::optional<GlobalRank> peer =
          regrouping_.peer_of(rank, old_group.members[op.root_or_peer.value()], op.kind);
      if (!peer || !seating.positions.contains(*peer)) continue;
      op.root_or_peer = seating.positions.at(*peer);
      kept.push_back(op);
    }
    if (kept.size() < call.ops.size()) ForgetRecordedTime(call);
    call.ops = std::move(kept);
  }

  void Reshape(Call& call, Seat from, const Membership& now) const {
    const Seating& seating = seatings_[now.group];
    const Seat to{now.own_rank, static_cast<int>(seating.models.size())};
    for (Op& op : call.ops) {
      if (Info(op.kind).rooted()) op.root_or_peer = seating.heirs[op.root_or_peer.value()];
      const bool resizes = regrouping_.keeps_totals && HasShares(op.kind);
      op = Reshaped(op, from, to, seating.models, [&](Elements share) {
        return resizes ? (share * from.group_size + Elements(to.group_size - 1)) / to.group_size
                       : share;
      });
    }
    if (to.group_size != from.group_size) ForgetRecordedTime(call);
  }

  const Workload& old_;
  const Regrouping& regrouping_;
  std::vector<Seating> seatings_;
  // For each new rank, its place in the successor of each old group.
  std::vector<absl::flat_hash_map<int32_t, Membership>> memberships_;
  ProgramSharing sharing_;
};

}  // namespace

Workload Regroup(const Workload& workload, const Regrouping& regrouping) {
  return Regrouper(workload, regrouping).Build();
}

}  // namespace commreplay
