#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_FOLDING_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_FOLDING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "trace_schema/model/rank_classes.h"
#include "trace_schema/model/workload.h"

// A folded workload holds a few ranks of each class, which stand for the others. It keeps all
// groups with all their members. A group that a held rank uses has a held member of each of its
// classes, so the held ranks match and run as they do in the whole job.

namespace commreplay {

struct FoldedGroup {
  // The groups that it stands for, itself first.
  std::vector<int32_t> alike;
  // See JobClasses. All members of such a group are held.
  bool by_position = false;
  // For the members that stand for others too, how many in all.
  std::map<GlobalRank, int32_t> member_weights;
};

struct Folding {
  // By rank in the job.
  std::vector<int32_t> class_of_rank;
  // By index into Workload::ranks, how many ranks each stands for.
  std::vector<int32_t> rank_weights;
  // Those that a held rank uses, by index into Workload::groups.
  std::map<int32_t, FoldedGroup> groups;
};

// `workload` has all its ranks.
Workload Fold(const Workload& workload, const FoldOptions& options = {});

// Whether it holds more ranks or calls than a prediction keeps in detail.
bool IsLarge(const Workload& workload);

// Absent unless the workload is large and has all its ranks, and some of those share a program.
std::optional<Workload> FoldIfLarge(const Workload& workload, const FoldOptions& options = {});

// Refuses a workload whose held ranks have more than kMaxCallsPerJob.
absl::Status CheckHeldCalls(const Workload& workload);

// Applies `change` to the workload, folded if it is large, and gives each rank what became of its
// class. `change` may alter the notes, and the programs and origins of the ranks.
absl::StatusOr<Workload> ChangeByClass(Workload workload,
                                       absl::FunctionRef<absl::StatusOr<Workload>(Workload)> change,
                                       const FoldOptions& options = {});

// How many of their kind these stand for: 1, unless the workload is folded. `rank` is an index into
// Workload::ranks.
int32_t WeightOfRank(const Workload& workload, int32_t rank);
int32_t WeightOfGroup(const Workload& workload, int32_t group);
int32_t WeightOfMember(const Workload& workload, int32_t group, GlobalRank member);

// All ranks of the classes of `held`, which are rising, as is the result.
std::vector<GlobalRank> WithAlikeRanks(const Workload& workload, std::vector<GlobalRank> held);

// For each group that `group` stands for, the highest member that does what `member` does in it.
std::vector<GlobalRank> CounterpartsOf(const Workload& workload, int32_t group, GlobalRank member);

// Calls copy(from, to) for each group that another stands for.
void CopyToAlikeGroups(const Workload& workload, absl::FunctionRef<void(int32_t, int32_t)> copy);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_FOLDING_H_
