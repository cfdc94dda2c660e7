#include "trace_schema/link/groups/groups.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Slots in the order of their first calls, then those without calls.
std::vector<int32_t> SlotsByFirstUse(const UnlinkedRank& rank, size_t& used_count) {
  std::vector<int32_t> order;
  std::vector<bool> listed(rank.groups.size());
  const auto list = [&](int32_t slot) {
    if (!listed[slot]) order.push_back(slot);
    listed[slot] = true;
  };
  for (const Call& call : rank.trace.calls()) list(call.group_slot);
  used_count = order.size();
  for (int32_t slot = 0; slot < std::ssize(listed); ++slot) list(slot);
  return order;
}

class GroupTable {
 public:
  // `name` tells the group from others with the same members.
  absl::StatusOr<Membership> Enter(const RankTrace& trace, const std::string& name,
                                   const RecordedGroup& recorded, const SharedMembers& members) {
    const auto [entry, is_new] =
        index_.try_emplace({name, members, recorded.fabric}, static_cast<int32_t>(groups_.size()));
    if (is_new) {
      groups_.push_back({name, recorded.description, *members, recorded.fabric});
      std::map<GlobalRank, GroupRank>& positions = positions_.emplace_back();
      for (const GlobalRank member : *members) {
        const GroupRank position(static_cast<int32_t>(positions.size()));
        if (member < GlobalRank(0) || !positions.try_emplace(member, position).second) {
          return InputError("{}: group {} lists rank {}, which is negative or listed twice",
                            trace.source, name, member);
        }
      }
    }
    const auto own = positions_[entry->second].find(trace.rank);
    if (own == positions_[entry->second].end()) {
      return InputError(
          "{}: rank {} makes calls on {}, of which it is no member; are these the "
          "files of one job, named by their ranks?",
          trace.source, trace.rank, Describe(groups_[entry->second]));
    }
    return Membership{entry->second, own->second};
  }

  bool Has(const std::string& name, const SharedMembers& members) const {
    return index_.contains({name, members, Fabric::kDevice}) ||
           index_.contains({name, members, Fabric::kHost});
  }

  std::vector<Group> Take() && { return std::move(groups_); }

 private:
  std::vector<Group> groups_;
  std::vector<std::map<GlobalRank, GroupRank>> positions_;
  std::map<std::tuple<std::string, SharedMembers, Fabric>, int32_t> index_;
};

// An unnamed group is the rank's named group of the same members if there is just one. Others are
// told apart by their order of first use, where they are known to be distinct groups.
std::string NameOf(const UnlinkedRank& rank, const std::vector<SharedMembers>& members,
                   int32_t slot, std::map<SharedMembers, int32_t>& unnamed_so_far) {
  const RecordedGroup& group = rank.groups[slot];
  if (!group.name.empty()) return group.name;
  const bool is_distinct = group.own_rank.has_value();
  const int32_t occurrence = is_distinct ? unnamed_so_far[members[slot]]++ : 0;
  if (occurrence > 0) return fmt::format("unnamed-{}", occurrence + 1);
  std::string name;
  for (size_t other = 0; other < members.size(); ++other) {
    const std::string& other_name = rank.groups[other].name;
    if (other_name.empty() || members[other] != members[slot]) continue;
    if (!name.empty() && name != other_name) return "unnamed";
    name = other_name;
  }
  return name.empty() ? "unnamed" : name;
}

}  // namespace

absl::StatusOr<ResolvedGroups> ResolveGroups(std::span<const UnlinkedRank> ranks,
                                             int32_t world_size, Notes& notes) {
  CR_ASSIGN_OR_RETURN(const auto members, FindGroupMembers(ranks, world_size, notes));
  GroupTable table;
  std::vector<std::vector<Membership>> memberships(ranks.size());
  std::vector<std::pair<size_t, int32_t>> only_declared;
  for (size_t index = 0; index < ranks.size(); ++index) {
    const UnlinkedRank& rank = ranks[index];
    memberships[index].resize(rank.groups.size(), {.group = kNoIndex});
    size_t used_count = 0;
    const std::vector<int32_t> slots = SlotsByFirstUse(rank, used_count);
    std::map<SharedMembers, int32_t> unnamed_so_far;
    for (const int32_t slot : std::span(slots).first(used_count)) {
      const std::string name = NameOf(rank, members[index], slot, unnamed_so_far);
      CR_ASSIGN_OR_RETURN(memberships[index][slot],
                          table.Enter(rank.trace, name, rank.groups[slot], members[index][slot]));
    }
    for (const int32_t slot : std::span(slots).subspan(used_count)) {
      only_declared.emplace_back(index, slot);
    }
  }
  // A group without calls is listed once, whichever fabrics it has.
  for (const auto& [index, slot] : only_declared) {
    const RecordedGroup& group = ranks[index].groups[slot];
    const SharedMembers& listed = members[index][slot];
    if (!listed || group.name.empty() || table.Has(group.name, listed) ||
        std::ranges::find(*listed, ranks[index].trace.rank) == listed->end()) {
      continue;
    }
    CR_RETURN_IF_ERROR(table.Enter(ranks[index].trace, group.name, group, listed).status());
  }
  return ResolvedGroups{std::move(table).Take(), std::move(memberships)};
}

}  // namespace commreplay
