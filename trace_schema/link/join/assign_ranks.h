#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ASSIGN_RANKS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ASSIGN_RANKS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/units.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

struct RankFiles {
  GlobalRank rank;
  // Indices of summaries, at most one of each format.
  std::vector<size_t> files;
};

// Whose each file is. A copy of another file appears nowhere, nor does a file that is skipped.
struct JobLayout {
  std::optional<int32_t> world_size;
  // By rising rank.
  std::vector<RankFiles> ranks;
  // The files of Role::kGroupTable, which every rank needs.
  std::vector<size_t> group_tables;
  // A file of Role::kWorkload, which stands for all the others.
  std::optional<size_t> workload;
};

// The error for files that cannot be of one recording. `cause` continues "A and B ".
absl::Status TwoJobs(const FileSummary& a, const FileSummary& b, const std::string& cause);

// Depends on nothing but its arguments. It is an error if the files are of more than one job, or
// none belongs to a rank; `paths` is what the user gave, for that message. `cycle` is as in
// ReadOptions.
absl::StatusOr<JobLayout> AssignRanks(std::span<const FileSummary> files,
                                      std::span<const std::string> paths, Notes& notes,
                                      std::optional<int32_t> cycle = std::nullopt);

// A file in a folder that cannot be read may be unrelated, or a trace whose rank would then be
// inferred. So `unreadable` is an error unless the other files show the job to be whole.
absl::Status CheckNoTraceIsLost(const JobLayout& layout, const absl::Status& unreadable);

// The index of the workload file to use, if any. One that merely lies in a folder of traces is
// skipped with a note. `paths` is what the user gave.
absl::StatusOr<std::optional<size_t>> ChooseWorkloadFile(std::span<const FileSummary> files,
                                                         std::span<const std::string> paths,
                                                         Notes& notes);

// The rank that a path shows by convention: the number after the last "rank" or "worker" anywhere
// in it, or else the last number below `limit` that is a word of the file's name.
std::optional<GlobalRank> RankInName(std::string_view path, int64_t limit);

// For each of the paths of one format, the number that is glued to a word of its name, as in
// "nccl_dump2", if that is a rank. It is one only where names differ in nothing else, and all those
// numbers are below `limit`. Unless `limit` is the job's size, a number before an extension must
// also count from 0 with few gaps, which those of "resnet18.json" and "resnet50.json" do not.
std::vector<std::optional<GlobalRank>> RanksGluedToNames(std::span<const std::string_view> paths,
                                                         int64_t limit, bool limit_is_world_size);

// Orders names with their numbers by value, so that "et2" comes before "et10".
bool NameComesBefore(std::string_view a, std::string_view b);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ASSIGN_RANKS_H_
