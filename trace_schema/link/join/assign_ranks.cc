#include "trace_schema/link/join/assign_ranks.h"
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include "fmt/format.h"
#include "fmt/ranges.h"
#include "trace_schema/link/join/select_files.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/format.h"

namespace commreplay {
namespace {

// With no world size to go by, a larger bare number in a name is more likely a date or a pid.
constexpr int64_t kLikelyRankLimit = 64;

// Ways to find the rank of a file that does not state it.
enum class Clue : uint8_t { kPid, kOwnRank, kName };

absl::StatusOr<std::optional<int32_t>> CommonWorldSize(const Summaries& files) {
  const FileSummary* first = nullptr;
  for (const FileSummary* file : files) {
    if (!file->world_size) continue;
    if (first == nullptr) first = file;
    if (file->world_size != first->world_size) {
      return TwoJobs(
          *first, *file,
          fmt::format("have world sizes of {} and {}", *first->world_size, *file->world_size));
    }
  }
  if (first == nullptr) return std::nullopt;
  for (const FileSummary* file : files) {
    if (!file->rank || file->rank->value() < *first->world_size) continue;
    return InputError(
        "{} is of rank {}, but the job has a world size of {}. Give the files of just one job",
        Printable(file->source), *file->rank, *first->world_size);
  }
  return first->world_size;
}

bool IsOfARank(const FileSummary& file) {
  return file.role != Role::kWorkload && file.role != Role::kGroupTable &&
         file.role != Role::kUnread;
}

absl::Status NoTraceFound(std::span<const FileSummary> files, std::span<const std::string> paths,
                          const Notes& notes) {
  const std::string where = Printable(fmt::format("{}", fmt::join(paths, ", ")));
  const std::vector<Summaries> unread = UnreadFilesByKind(files);
  if (!unread.empty()) {
    constexpr size_t kMostKinds = 3;
    std::vector<std::string> faults;
    for (const Summaries& kind : std::span(unread).first(std::min(unread.size(), kMostKinds))) {
      faults.push_back(fmt::format("{}: {}", NameSome(kind), kind.front()->fault));
    }
    return InputError("{}: no usable trace found. {}", where, fmt::join(faults, ". "));
  }
  const std::string skipped = notes.empty() ? "" : fmt::format(" ({})", notes.front().message);
  return InputError("{}: no trace found{}. Give {}; docs/recording.md says how to record them",
                    where, skipped, FormatNames());
}

// A capture that is killed while it replaces an earlier recording leaves files of both.
absl::Status CheckOneRecording(const Summaries& files) {
  const auto first =
      std::ranges::find_if(files, [](const FileSummary* file) { return !file->recording.empty(); });
  if (first == files.end()) return absl::OkStatus();
  for (const FileSummary* file : files) {
    // The first release of the package wrote no header. A job's own execution trace has none
    // either.
    const bool can_be_captured = !file->recording.empty() || file->role == Role::kProfile ||
                                 file->source.find(".execution-trace.json") != std::string::npos;
    if (can_be_captured && file->recording != (*first)->recording) {
      return TwoJobs(**first, *file, "were not written by the same capture");
    }
  }
  return absl::OkStatus();
}

class RankAssigner {
 public:
  RankAssigner(std::span<const FileSummary> files, const Summaries& chosen,
               std::optional<int32_t> world_size, Notes& notes)
      : files_(files), world_size_(world_size), notes_(notes) {
    for (const FileSummary* file : chosen) {
      if (!file->rank) continue;
      stated_ranks_.insert(*file->rank);
      if (file->pid) ranks_by_pid_[*file->pid].insert(*file->rank);
    }
  }

  // `indices` are the files of one format.
  absl::Status Assign(const std::vector<size_t>& indices) {
    // A clue can mislead: pids repeat between hosts, and a rank in a group need not be the rank in
    // the job. One that gives two files the same rank is set aside.
    using enum Clue;
    static const std::vector<Clue> attempts[] = {
        {kPid, kOwnRank, kName}, {kOwnRank, kName}, {kPid, kName}, {kName}};
    FindGluedRanks(indices);
    absl::Status first_failure;
    for (const std::vector<Clue>& clues : attempts) {
      Notes notes;
      const absl::StatusOr<FileByRank> attempt = Attempt(indices, clues, notes);
      if (attempt.ok()) {
        for (const auto& [rank, index] : *attempt) files_by_rank_[rank].push_back(index);
        AddNotes(notes_, notes);
        return absl::OkStatus();
      }
      first_failure.Update(attempt.status());
    }
    return first_failure;
  }

  std::vector<RankFiles> Ranks() const {
    std::vector<RankFiles> ranks;
    for (const auto& [rank, files] : files_by_rank_) ranks.push_back({rank, files});
    return ranks;
  }

 private:
  using FileByRank = std::map<GlobalRank, size_t>;

  // Against a rank that a file shows, bare numbers count only if they number all the files.
  int64_t LimitOfBareNumbers(bool shows_a_rank, size_t file_count) const {
    const auto count = static_cast<int64_t>(file_count);
    return shows_a_rank ? count : world_size_.value_or(std::max(count, kLikelyRankLimit));
  }

  void FindGluedRanks(const std::vector<size_t>& indices) {
    std::vector<std::string_view> paths;
    bool shows_a_rank = false;
    for (const size_t index : indices) {
      paths.push_back(files_[index].source);
      shows_a_rank |= !files_[index].rank && files_[index].largest_own_rank;
    }
    const std::vector<std::optional<GlobalRank>> ranks = RanksGluedToNames(
        paths, LimitOfBareNumbers(shows_a_rank, paths.size()), world_size_.has_value());
    for (size_t place = 0; place < ranks.size(); ++place) {
      if (ranks[place]) glued_ranks_[&files_[indices[place]]] = *ranks[place];
    }
  }

  std::optional<GlobalRank> Follow(Clue clue, const FileSummary& file, size_t file_count) const {
    std::optional<GlobalRank> rank;
    if (clue == Clue::kPid && file.pid) {
      const auto found = ranks_by_pid_.find(*file.pid);
      if (found != ranks_by_pid_.end() && found->second.size() == 1) rank = *found->second.begin();
    } else if (clue == Clue::kOwnRank && file.largest_own_rank) {
      rank = GlobalRank(file.largest_own_rank->value());
    } else if (clue == Clue::kName) {
      const auto glued = glued_ranks_.find(&file);
      const int64_t limit = LimitOfBareNumbers(file.largest_own_rank.has_value(), file_count);
      rank = glued != glued_ranks_.end() ? glued->second : RankInName(file.source, limit);
    }
    const bool possible = rank &&
                          rank->value() >= file.largest_own_rank.value_or(GroupRank(0)).value() &&
                          (!world_size_ || rank->value() < *world_size_);
    return possible ? rank : std::nullopt;
  }

  absl::StatusOr<FileByRank> Attempt(const std::vector<size_t>& indices,
                                     std::span<const Clue> clues, Notes& notes) const {
    FileByRank taken;
    std::vector<size_t> without_clue;
    for (const size_t index : indices) {
      const FileSummary& file = files_[index];
      std::optional<GlobalRank> rank = file.rank;
      for (const Clue clue : clues) {
        if (rank) break;
        rank = Follow(clue, file, indices.size());
        if (rank && clue == Clue::kName) {
          AddNote(notes, NoteCode::kRankFromFileName,
                  fmt::format(
                      "The rank of each {} that does not show it is taken from the file's name.",
                      file.format));
        }
      }
      if (!rank) {
        without_clue.push_back(index);
        continue;
      }
      const FileSummary& holder = files_[taken.try_emplace(*rank, index).first->second];
      if (holder.fingerprint != file.fingerprint) {
        return TwoJobs(holder, file, fmt::format("are both the {} of rank {}", file.format, *rank));
      }
    }
    std::ranges::stable_sort(without_clue, NameComesBefore, [&](size_t index) -> std::string_view {
      return files_[index].source;
    });
    CR_RETURN_IF_ERROR(DealOut(without_clue, taken, notes));
    return taken;
  }

  // Gives files the ranks that lack one: first those that other formats have, then the lowest.
  absl::Status DealOut(const std::vector<size_t>& indices, FileByRank& taken, Notes& notes) const {
    std::set<uint64_t> seen;
    for (const auto& [rank, index] : taken) seen.insert(files_[index].fingerprint);
    auto stated = stated_ranks_.begin();
    GlobalRank lowest(0);
    for (const size_t index : indices) {
      const FileSummary& file = files_[index];
      if (!seen.insert(file.fingerprint).second) continue;
      while (stated != stated_ranks_.end() && taken.contains(*stated)) ++stated;
      while (taken.contains(lowest)) lowest += GlobalRank(1);
      const GlobalRank rank = stated != stated_ranks_.end() ? *stated : lowest;
      if (file.largest_own_rank || (world_size_ && rank.value() >= *world_size_)) {
        return TwoJobs(files_[taken.empty() ? index : taken.begin()->second], file,
                       "cannot be given different ranks of one job");
      }
      taken[rank] = index;
      AddNote(notes, NoteCode::kRankAssumed,
              fmt::format("{} does not show its rank, and is taken as rank {}; to choose, put "
                          "\"rank-N\" in its name.",
                          Printable(file.source), rank));
    }
    return absl::OkStatus();
  }

  std::span<const FileSummary> files_;
  std::optional<int32_t> world_size_;
  Notes& notes_;
  std::set<GlobalRank> stated_ranks_;
  std::map<const FileSummary*, GlobalRank> glued_ranks_;
  std::map<int64_t, std::set<GlobalRank>> ranks_by_pid_;
  std::map<GlobalRank, std::vector<size_t>> files_by_rank_;
};

}  // namespace

absl::Status TwoJobs(const FileSummary& a, const FileSummary& b, const std::string& cause) {
  return InputError("{} and {} {}, so two jobs or recordings are mixed. Give the files of just one",
                    Printable(a.source), Printable(b.source), cause);
}

absl::StatusOr<JobLayout> AssignRanks(std::span<const FileSummary> files,
                                      std::span<const std::string> paths, Notes& notes,
                                      std::optional<int32_t> cycle) {
  JobLayout layout;
  CR_ASSIGN_OR_RETURN(layout.workload, ChooseWorkloadFile(files, paths, notes));
  if (layout.workload) {
    if (!cycle) return layout;
    return InputError("{} is a workload file, which has no profiler cycles; leave out --cycle",
                      Printable(files[*layout.workload].source));
  }
  Summaries chosen;
  for (size_t index = 0; index < files.size(); ++index) {
    if (IsOfARank(files[index])) chosen.push_back(&files[index]);
    if (files[index].role == Role::kGroupTable) layout.group_tables.push_back(index);
  }
  if (chosen.empty()) return NoTraceFound(files, paths, notes);
  NoteUnreadFiles(files, notes);
  chosen = WithoutServersOtherFiles(WithOneReadingOfEachLog(std::move(chosen)), notes);
  CR_ASSIGN_OR_RETURN(layout.world_size, CommonWorldSize(chosen));
  CR_RETURN_IF_ERROR(CheckOneRecording(chosen));
  CR_ASSIGN_OR_RETURN(chosen, ChooseCycle(chosen, cycle, notes));
  std::map<std::string, std::vector<size_t>> by_format;
  for (const FileSummary* file : chosen) {
    if (!file->fault.empty()) return InputError("{}", file->fault);
    by_format[file->format].push_back(file - files.data());
  }
  RankAssigner assigner(files, chosen, layout.world_size, notes);
  for (const auto& [format, indices] : by_format) CR_RETURN_IF_ERROR(assigner.Assign(indices));
  layout.ranks = assigner.Ranks();
  return layout;
}

absl::Status CheckNoTraceIsLost(const JobLayout& layout, const absl::Status& unreadable) {
  if (unreadable.ok() || layout.workload) return absl::OkStatus();
  const auto differ = [](const RankFiles& a, const RankFiles& b) {
    return a.files.size() != b.files.size();
  };
  const bool lacks_files = std::ssize(layout.ranks) < layout.world_size.value_or(0) ||
                           std::ranges::adjacent_find(layout.ranks, differ) != layout.ranks.end();
  if (layout.world_size && !lacks_files) return absl::OkStatus();
  return InputError("{}. It may be a trace, since {}; move it away to go on without it",
                    Message(unreadable),
                    lacks_files ? "the job lacks files" : "no file gives the size of the job");
}

absl::StatusOr<std::optional<size_t>> ChooseWorkloadFile(std::span<const FileSummary> files,
                                                         std::span<const std::string> paths,
                                                         Notes& notes) {
  const auto trace = std::ranges::find_if(files, IsOfARank);
  std::optional<size_t> chosen;
  for (size_t index = 0; index < files.size(); ++index) {
    const FileSummary& file = files[index];
    if (file.role != Role::kWorkload) continue;
    if (trace != files.end() && std::ranges::find(paths, file.source) == paths.end()) {
      AddNote(notes, NoteCode::kWorkloadFileSkipped,
              fmt::format("The workload file {} is skipped in favour of the traces.", file.source));
    } else if (trace != files.end() || (chosen && files[*chosen].fingerprint != file.fingerprint)) {
      return InputError("{} holds a whole job, so it cannot go with {}; give just one of them",
                        file.source, chosen ? files[*chosen].source : trace->source);
    } else {
      chosen = index;
    }
  }
  return chosen;
}

}  // namespace commreplay
