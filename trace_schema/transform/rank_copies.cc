#include "trace_schema/transform/rank_copies.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/tiling.h"

namespace commreplay {
namespace {

// Whether the rank receives from each distance behind it just what it sends that far ahead, and
// begins by sending. A middle stage of a pipeline does the first but not the second.
bool IsInRing(const Workload& workload, const RankTrace& trace) {
  std::map<std::tuple<int32_t, int32_t, int32_t>, std::pair<std::vector<Bytes>, std::vector<Bytes>>>
      ways;
  bool has_sent = false;
  for (const Call& call : trace.calls()) {
    if (!call.is_point_to_point()) continue;
    const auto [group, own_rank] = trace.MembershipOf(call);
    const int size = workload.groups[group].size();
    for (const Op& op : call.ops) {
      const bool sends = op.kind == Kind::kSend;
      const int32_t ahead = (op.root_or_peer - own_rank).value() * (sends ? 1 : -1);
      // Two stages exchange equal amounts too, but one at a time; a ring does it in batches.
      if (2 * ahead % size == 0 && call.ops.size() == 1) return false;
      auto& [sent, received] = ways[{group, (ahead + size) % size, op.tag}];
      (sends ? sent : received).push_back(sends ? op.input_bytes() : op.output_bytes());
      has_sent |= sends;
    }
    if (!has_sent) return false;
  }
  return std::ranges::all_of(ways,
                             [](const auto& way) { return way.second.first == way.second.second; });
}

// The ranks that a rank's sends and receives tie it to: its peers, and the rest of their group
// unless that is the world.
std::set<GlobalRank> PipelineNeighbours(const Workload& workload, const RankTrace& trace) {
  std::set<GlobalRank> neighbours;
  std::set<int32_t> subgroups;
  for (const Call& call : trace.calls()) {
    if (!call.is_point_to_point()) continue;
    const Group& group = workload.GroupOf(trace, call);
    if (group.size() < workload.world_size &&
        subgroups.insert(trace.MembershipOf(call).group).second) {
      neighbours.insert(group.members.begin(), group.members.end());
    }
    for (const Op& op : call.ops) neighbours.insert(group.members[op.root_or_peer.value()]);
  }
  return neighbours;
}

struct Pipeline {
  // As far as the recorded ranks show them.
  std::vector<GlobalRank> stages;
  std::optional<Tiling> tiling;
};

// What a recorded rank can be copied to.
struct Model {
  bool in_ring = false;
  // Null without one.
  std::shared_ptr<const Pipeline> pipeline;
};

using Neighbours = std::vector<std::set<GlobalRank>>;

std::vector<GlobalRank> ReachedFrom(const Workload& workload, const Neighbours& neighbours,
                                    GlobalRank first) {
  std::set<GlobalRank> reached = {first};
  std::vector<GlobalRank> stages = {first};
  for (size_t next = 0; next < stages.size(); ++next) {
    const int32_t stage = workload.IndexOf(stages[next]);
    if (stage == kNoIndex) continue;
    for (const GlobalRank neighbour : neighbours[stage]) {
      if (reached.insert(neighbour).second) stages.push_back(neighbour);
    }
  }
  return stages;
}

std::vector<Model> DescribeModels(const Workload& workload, Tilings& tilings) {
  Neighbours neighbours;
  std::vector<Model> models;
  for (const RankTrace& trace : workload.ranks) {
    neighbours.push_back(PipelineNeighbours(workload, trace));
    models.push_back({.in_ring = !neighbours.back().empty() && IsInRing(workload, trace)});
  }
  for (size_t index = 0; index < models.size(); ++index) {
    if (models[index].in_ring || models[index].pipeline || neighbours[index].empty()) continue;
    const std::vector<GlobalRank> stages =
        ReachedFrom(workload, neighbours, workload.ranks[index].rank);
    const auto pipeline = std::make_shared<const Pipeline>(Pipeline{stages, tilings.Of(stages)});
    models[index].pipeline = pipeline;
    const auto has_it = [&](GlobalRank rank) {
      const int32_t stage = workload.IndexOf(rank);
      return stage != kNoIndex && models[stage].pipeline == pipeline;
    };
    // A stage that leads back to the first reaches the same ranks.
    for (const GlobalRank rank : stages) {
      const int32_t stage = workload.IndexOf(rank);
      if (stage == kNoIndex || models[stage].in_ring) continue;
      if (std::ranges::any_of(neighbours[stage], has_it)) models[stage].pipeline = pipeline;
    }
  }
  return models;
}

// For each rank, the recorded ranks that share a group with it, closest group first.
std::vector<std::vector<int32_t>> RecordedColleagues(const Workload& workload) {
  // Enough to find a model of the same stage in any but the world group.
  constexpr size_t kMostFromOneGroup = 4;
  std::vector<const Group*> groups;
  for (const Group& group : workload.groups) groups.push_back(&group);
  std::ranges::stable_sort(groups, {}, &Group::size);
  std::vector<std::vector<int32_t>> colleagues(workload.world_size);
  for (const Group* group : groups) {
    std::vector<int32_t> recorded;
    for (const GlobalRank member : group->members) {
      const int32_t index = workload.IndexOf(member);
      if (index != kNoIndex && recorded.size() < kMostFromOneGroup) recorded.push_back(index);
    }
    for (const GlobalRank member : group->members) {
      std::ranges::copy(recorded, std::back_inserter(colleagues[member.value()]));
    }
  }
  return colleagues;
}

// Tells whether a recorded rank's groups can have counterparts for an absent rank. They cannot if
// one would hold a recorded rank that is in no such group, as when only node leaders have it.
class GroupFit {
 public:
  GroupFit(const Workload& workload, Tilings& tilings) : workload_(workload), tilings_(tilings) {
    for (const Group& group : workload.groups) known_.insert(group.members);
  }

  bool Holds(const RankTrace& model, GlobalRank absent) {
    return std::ranges::all_of(model.groups, [&](const Membership& membership) {
      const std::vector<GlobalRank>& members = workload_.groups[membership.group].members;
      const std::optional<Tiling>& tiling = tilings_.OfGroup(membership.group);
      if (!tiling) return true;
      const GlobalRank shift = tiling->ShiftTo(absent);
      const auto [verdict, is_unknown] = verdicts_.try_emplace({membership.group, shift});
      if (is_unknown) verdict->second = MayExist(members, shift);
      return verdict->second;
    });
  }

 private:
  bool MayExist(std::vector<GlobalRank> members, GlobalRank shift) const {
    for (GlobalRank& member : members) member += shift;
    return known_.contains(members) || std::ranges::all_of(members, [&](GlobalRank member) {
             return workload_.IndexOf(member) == kNoIndex;
           });
  }

  const Workload& workload_;
  std::set<std::vector<GlobalRank>> known_;
  Tilings& tilings_;
  std::map<std::pair<int32_t, GlobalRank>, bool> verdicts_;
};

}  // namespace

absl::Status MustRecord(const Workload& workload, const std::vector<GlobalRank>& ranks,
                        const std::string& reason) {
  return InputError(
      "{} is from a job of {} ranks, and the absent ones cannot be inferred: {}. "
      "Record {} too, or replay only recorded ranks with --ranks",
      workload.ranks.front().source, workload.world_size, reason, FormatRanks(ranks));
}

absl::StatusOr<std::vector<RankCopy>> ChooseRankCopies(const Workload& workload,
                                                       const std::vector<GlobalRank>& wanted) {
  Tilings tilings(workload);
  GroupFit group_fit(workload, tilings);
  const std::vector<Model> models = DescribeModels(workload, tilings);
  const std::vector<std::vector<int32_t>> colleagues = RecordedColleagues(workload);
  const bool has_pipeline =
      std::ranges::any_of(models, [](const Model& model) { return model.pipeline != nullptr; });
  // The models that could fit any rank at all.
  std::vector<int32_t> all;
  for (int32_t index = 0; index < std::ssize(models); ++index) {
    const auto& pipeline = models[index].pipeline;
    if (!has_pipeline || (pipeline && pipeline->tiling)) all.push_back(index);
  }
  std::vector<RankCopy> copies;
  std::vector<GlobalRank> unmodelled;
  for (const GlobalRank absent : wanted) {
    const auto fits = [&](int32_t index) {
      const RankTrace& model = workload.ranks[index];
      const auto& pipeline = models[index].pipeline;
      const bool has_its_role =
          pipeline ? pipeline->tiling && pipeline->tiling->ShiftTo(absent) == absent - model.rank
                   : !has_pipeline && !model.calls().empty();
      return has_its_role && group_fit.Holds(model, absent);
    };
    const std::vector<int32_t>& near = colleagues[absent.value()];
    const std::vector<int32_t>& candidates = std::ranges::any_of(near, fits) ? near : all;
    const auto model = std::ranges::find_if(candidates, fits);
    if (model == candidates.end()) {
      unmodelled.push_back(absent);
    } else {
      copies.push_back({absent, *model, models[*model].in_ring});
    }
  }
  if (unmodelled.empty()) return copies;
  if (!has_pipeline)
    return MustRecord(workload, unmodelled,
                      "no recorded rank is in the groups that they must be in");
  // One whole pipeline is enough, where the trace shows which ranks that is.
  std::vector<GlobalRank> needed;
  for (size_t next = 0; next < all.size() && needed.empty(); ++next) {
    std::ranges::copy_if(
        models[all[next]].pipeline->stages, std::back_inserter(needed),
        [&](GlobalRank stage) { return std::ranges::binary_search(unmodelled, stage); });
  }
  std::ranges::sort(needed);
  return MustRecord(workload, needed.empty() ? unmodelled : needed,
                    "its sends and receives show a pipeline, and one rank of every stage is "
                    "needed, also of any stage beyond those that the trace shows");
}

}  // namespace commreplay
