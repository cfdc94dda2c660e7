#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_GROUP_TABLE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_GROUP_TABLE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// Collects what one process's file says about its groups.
class GroupTable {
 public:
  // Takes PyTorch's list of the process's groups: `pg_config`, or the text of an init node.
  absl::Status Declare(JsonView config);

  // The index of a call's group. A hint that names no group shares an entry with others of its
  // size.
  absl::StatusOr<int32_t> Use(const GroupHint& hint, Fabric fabric);

  // Has no effect on a group that shows the process's rank already.
  void SuggestOwnRank(int32_t group, int64_t rank);

  // For a table that rank 0 wrote: keeps the groups that `rank` is in, or the largest ones if it is
  // not known. Each pipeline stage of `stage_size` ranks, unless that is 0, has groups like the
  // first.
  void KeepGroupsOf(std::optional<GlobalRank> rank, int32_t stage_size);

  // In the order of their creation.
  std::vector<RecordedGroup> DeclaredGroups() const;

  // Where the job ran, if all declared groups agree.
  std::optional<Fabric> OnlyFabric() const;

  // Adds the groups that are only declared. Completes `summary` with the rank and world size that
  // the groups show, and each group with the process's rank in it.
  std::vector<RecordedGroup> Finish(FileSummary& summary, Notes& notes) &&;

 private:
  struct Declared {
    RecordedGroup group;
    std::optional<int64_t> handle;
    bool used = false;
  };
  // Name, handle, the size of a group that has neither, and fabric.
  using Key = std::tuple<std::string, std::optional<int64_t>, std::optional<int64_t>, Fabric>;

  absl::Status DeclareOne(JsonView entry);
  void Add(Declared declared);
  Declared* FindDeclared(const GroupHint& hint);
  std::optional<GlobalRank> RankFromGroups() const;

  std::vector<Declared> declared_;
  std::map<std::string, size_t> declared_by_name_;
  std::map<int64_t, size_t> declared_by_handle_;
  std::vector<RecordedGroup> groups_;
  std::map<Key, int32_t> indices_;
  std::optional<int32_t> world_size_;
  int64_t listed_members_ = 0;
  bool completed_shortened_list_ = false;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_GROUP_TABLE_H_
