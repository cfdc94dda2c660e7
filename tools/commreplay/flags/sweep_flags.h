#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_FLAGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/sweep/sweep.h"
#include "tools/commreplay/command.h"

namespace commreplay {

// The arguments that say what a sweep measures, in PARAM's and nccl-tests' spellings too.
class SweepFlags {
 public:
  void Declare(Flags& flags);

  bool blocking() const { return settings_.blocking; }
  const std::vector<std::string>& traces() const { return traces_; }

  // `trace` holds what traces() names, and is null if that is empty.
  absl::StatusOr<Sweep> Make(int32_t world_size, const Workload* trace) const;

 private:
  void DeclareCalls(Flags& flags);
  void DeclareSizes(Flags& flags);
  void DeclareGroups(Flags& flags);

  absl::Status CheckOneSourceOfSizes() const;
  void NoteUnusedFlags(Sweep& sweep) const;
  absl::StatusOr<std::vector<Bytes>> Sizes(DataType type) const;
  absl::StatusOr<std::vector<SweepRow>> RowsOfFlags() const;
  absl::StatusOr<std::vector<SweepRow>> RowsOf(const Workload& trace, Notes& notes) const;
  // Each row with each of the reduce ops and roots that apply to it.
  std::vector<SweepRow> Varied(const std::vector<SweepRow>& rows, int32_t group_size) const;

  SweepSettings settings_;
  std::vector<SweptCall> calls_;
  std::vector<DataType> types_;
  std::vector<ReduceOp> reduce_ops_;
  std::vector<GroupRank> roots_;
  bool all_roots_ = false;

  std::optional<Bytes> first_;
  std::optional<Bytes> last_;
  std::optional<int32_t> factor_;
  std::optional<Bytes> step_;
  std::vector<Bytes> sizes_;
  std::vector<std::string> traces_;
  Shares input_split_;
  Shares output_split_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_FLAGS_H_
