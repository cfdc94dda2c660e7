#include "trace_schema/model/folding.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Chooses the ranks to hold: the first of each class, and whatever their groups then need.
class HeldRanks {
 public:
  HeldRanks(const Workload& whole, const JobClasses& classes)
      : whole_(whole),
        classes_(classes),
        is_held_(whole.world_size),
        is_used_(whole.groups.size()) {
    // Classes are numbered in the order of their first ranks and groups.
    for (int32_t rank = 0, next = 0; rank < whole.world_size; ++rank) {
      if (classes.of_rank[rank] != next) continue;
      ++next;
      Hold(GlobalRank(rank));
    }
    // A dimension's parallelism is read from the first member of its first group.
    for (int32_t group = 0, next = 0; group < std::ssize(whole.groups); ++group) {
      if (classes.of_group[group] != next) continue;
      ++next;
      Hold(whole.groups[group].members.front());
    }
    while (!unvisited_.empty()) {
      const RankTrace& trace = whole.ranks[unvisited_.back().value()];
      unvisited_.pop_back();
      for (const Membership& membership : trace.groups) Use(membership.group);
    }
  }

  bool IsHeld(GlobalRank rank) const { return is_held_[rank.value()]; }
  bool IsUsed(int32_t group) const { return is_used_[group]; }

 private:
  void Hold(GlobalRank rank) {
    if (!IsHeld(rank)) unvisited_.push_back(rank);
    is_held_[rank.value()] = true;
  }

  void Use(int32_t group) {
    if (IsUsed(group)) return;
    is_used_[group] = true;
    const std::vector<GlobalRank>& members = whole_.groups[group].members;
    absl::flat_hash_set<int32_t> present;
    for (const GlobalRank member : members) {
      if (IsHeld(member)) present.insert(classes_.of_rank[member.value()]);
    }
    for (const GlobalRank member : members) {
      if (present.insert(classes_.of_rank[member.value()]).second || classes_.by_position[group]) {
        Hold(member);
      }
    }
  }

  const Workload& whole_;
  const JobClasses& classes_;
  std::vector<bool> is_held_;
  std::vector<bool> is_used_;
  std::vector<GlobalRank> unvisited_;
};

// The first held rank of each class stands for those of `ranks` that are not held. The others stand
// for themselves, and are left out.
std::map<GlobalRank, int32_t> WeightsAmong(const std::vector<GlobalRank>& ranks,
                                           const JobClasses& classes, const HeldRanks& held) {
  absl::flat_hash_map<int32_t, int32_t> not_held;
  for (const GlobalRank rank : ranks) {
    if (!held.IsHeld(rank)) ++not_held[classes.of_rank[rank.value()]];
  }
  std::map<GlobalRank, int32_t> weights;
  for (const GlobalRank rank : ranks) {
    if (!held.IsHeld(rank)) continue;
    if (const auto others = not_held.extract(classes.of_rank[rank.value()])) {
      weights[rank] = 1 + others.mapped();
    }
  }
  return weights;
}

int32_t WeightIn(const std::map<GlobalRank, int32_t>& weights, GlobalRank rank) {
  const auto found = weights.find(rank);
  return found == weights.end() ? 1 : found->second;
}

std::map<int32_t, FoldedGroup> FoldGroups(const Workload& whole, const JobClasses& classes,
                                          const HeldRanks& held) {
  std::map<int32_t, FoldedGroup> groups;
  absl::flat_hash_map<int32_t, FoldedGroup*> first_of_class;
  for (int32_t group = 0; group < std::ssize(whole.groups); ++group) {
    if (!held.IsUsed(group)) continue;
    groups[group] = {{group},
                     classes.by_position[group],
                     WeightsAmong(whole.groups[group].members, classes, held)};
    first_of_class.try_emplace(classes.of_group[group], &groups[group]);
  }
  for (int32_t group = 0; group < std::ssize(whole.groups); ++group) {
    if (held.IsUsed(group) || classes.of_group[group] == kNoIndex) continue;
    first_of_class.at(classes.of_group[group])->alike.push_back(group);
  }
  return groups;
}

int64_t HeldCalls(const Workload& workload) {
  int64_t count = 0;
  for (const RankTrace& trace : workload.ranks) count += std::ssize(trace.calls());
  return count;
}

}  // namespace

Workload Fold(const Workload& workload, const FoldOptions& options) {
  JobClasses classes = FindClasses(workload, options);
  const HeldRanks held(workload, classes);
  Workload folded{.world_size = workload.world_size,
                  .groups = workload.groups,
                  .notes = workload.notes,
                  .own_step = workload.own_step,
                  .captured = workload.captured,
                  .environment = workload.environment};
  Folding folding{.groups = FoldGroups(workload, classes, held)};
  const std::map<GlobalRank, int32_t> weights =
      WeightsAmong(FirstRanks(workload.world_size), classes, held);
  for (const RankTrace& trace : workload.ranks) {
    if (!held.IsHeld(trace.rank)) continue;
    folded.ranks.push_back(trace);
    folding.rank_weights.push_back(WeightIn(weights, trace.rank));
  }
  folding.class_of_rank = std::move(classes.of_rank);
  folded.folding = std::make_shared<const Folding>(std::move(folding));
  return folded;
}

bool IsLarge(const Workload& workload) {
  return std::ssize(workload.ranks) > kMostDetailedRanks ||
         HeldCalls(workload) > kMostDetailedMemberCalls;
}

std::optional<Workload> FoldIfLarge(const Workload& workload, const FoldOptions& options) {
  if (workload.folding || std::ssize(workload.ranks) < workload.world_size || !IsLarge(workload) ||
      workload.DistinctPrograms().size() == workload.ranks.size()) {
    return std::nullopt;
  }
  return Fold(workload, options);
}

absl::Status CheckHeldCalls(const Workload& workload) {
  const int64_t calls = HeldCalls(workload);
  if (calls <= kMaxCallsPerJob) return absl::OkStatus();
  return InputError(
      "{} ranks {}make {} calls, which is past the limit of {} a job; choose fewer --steps or "
      "--ranks",
      workload.ranks.size(), workload.folding ? "that differ " : "", calls, kMaxCallsPerJob);
}

absl::StatusOr<Workload> ChangeByClass(Workload workload,
                                       absl::FunctionRef<absl::StatusOr<Workload>(Workload)> change,
                                       const FoldOptions& options) {
  std::optional<Workload> folded = FoldIfLarge(workload, options);
  if (!folded) return change(std::move(workload));
  CR_RETURN_IF_ERROR(CheckHeldCalls(*folded));
  CR_ASSIGN_OR_RETURN(Workload changed, change(*std::move(folded)));
  const std::vector<int32_t>& class_of = changed.folding->class_of_rank;
  std::vector<const RankTrace*> of_class(changed.ranks.size());
  for (const RankTrace& held : changed.ranks) of_class[class_of[held.rank.value()]] = &held;
  for (RankTrace& trace : workload.ranks) {
    const RankTrace& held = *of_class[class_of[trace.rank.value()]];
    trace.program = held.program;
    trace.origin = held.origin;
  }
  workload.notes = std::move(changed.notes);
  return workload;
}

int32_t WeightOfRank(const Workload& workload, int32_t rank) {
  return workload.folding ? workload.folding->rank_weights[rank] : 1;
}

int32_t WeightOfGroup(const Workload& workload, int32_t group) {
  return workload.folding ? static_cast<int32_t>(workload.folding->groups.at(group).alike.size())
                          : 1;
}

int32_t WeightOfMember(const Workload& workload, int32_t group, GlobalRank member) {
  return workload.folding ? WeightIn(workload.folding->groups.at(group).member_weights, member) : 1;
}

std::vector<GlobalRank> WithAlikeRanks(const Workload& workload, std::vector<GlobalRank> held) {
  if (!workload.folding) return held;
  const std::vector<int32_t>& class_of_rank = workload.folding->class_of_rank;
  std::set<int32_t> classes;
  for (const GlobalRank rank : held) classes.insert(class_of_rank[rank.value()]);
  std::vector<GlobalRank> all = FirstRanks(workload.world_size);
  std::erase_if(all,
                [&](GlobalRank rank) { return !classes.contains(class_of_rank[rank.value()]); });
  return all;
}

std::vector<GlobalRank> CounterpartsOf(const Workload& workload, int32_t group, GlobalRank member) {
  if (!workload.folding) return {member};
  const FoldedGroup& folded = workload.folding->groups.at(group);
  const std::vector<int32_t>& class_of = workload.folding->class_of_rank;
  const std::vector<GlobalRank>& members = workload.groups[group].members;
  const auto position = std::ranges::find(members, member) - members.begin();
  std::vector<GlobalRank> counterparts;
  for (const int32_t other : folded.alike) {
    const std::vector<GlobalRank>& others = workload.groups[other].members;
    const auto is_alike = [&](GlobalRank each) {
      return class_of[each.value()] == class_of[member.value()];
    };
    counterparts.push_back(folded.by_position
                               ? others[position]
                               : std::ranges::max(others | std::views::filter(is_alike)));
  }
  return counterparts;
}

void CopyToAlikeGroups(const Workload& workload, absl::FunctionRef<void(int32_t, int32_t)> copy) {
  if (!workload.folding) return;
  for (const auto& [group, folded] : workload.folding->groups) {
    for (const int32_t other : folded.alike | std::views::drop(1)) copy(group, other);
  }
}

}  // namespace commreplay
