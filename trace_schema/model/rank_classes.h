#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_CLASSES_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_CLASSES_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "trace_schema/model/workload.h"

// Ranks of one class have the same program and start, and groups of the same classes in each slot.
// Groups of one class have equally many members of each class. So in virtual time, the ranks of a
// class do everything at the same moment.

namespace commreplay {

// How a program's calls on the group in one slot depend on the places of its members.
struct SlotUse {
  // Each stands once. A peer comes with kSend or kRecv.
  std::vector<GroupRank> roots;
  std::vector<std::pair<GroupRank, Kind>> peers;
  bool has_uneven_all_to_all = false;
  // An all_gather or reduce_scatter, in which the size of a member's own share follows its place.
  bool has_uneven_share = false;

  bool is_uneven() const { return has_uneven_all_to_all || has_uneven_share; }
};

// Goes through each program once.
class SlotUses {
 public:
  // By slot.
  const std::vector<SlotUse>& Of(const RankTrace& trace);
  // For each slot, the size of its group, and the rank's place if the sizes or peers of its calls
  // depend on that.
  std::vector<int32_t> PlacesOf(const Workload& workload, const RankTrace& trace);

 private:
  // With the number of slots.
  std::map<std::pair<std::shared_ptr<const Program>, size_t>, std::vector<SlotUse>> known_;
};

// What else tells ranks and groups apart.
struct FoldOptions {
  // If this is not 0, ranks fill nodes of this size in order, and costs follow from the nodes.
  int32_t gpus_per_node = 0;
  // Those by which the user has named groups; see IsCalled.
  std::vector<std::string> group_names;
};

// Classes are numbered in the order of their first ranks or groups.
struct JobClasses {
  std::vector<int32_t> of_rank;
  // kNoIndex for a group that no rank uses.
  std::vector<int32_t> of_group;
  // By group: no member can stand for another, since its calls tell them apart by their places.
  std::vector<bool> by_position;
};

// `workload` has all its ranks. A rank with recorded times is a class of its own.
JobClasses FindClasses(const Workload& workload, const FoldOptions& options);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_RANK_CLASSES_H_
