#include "trace_schema/link/join/read_job.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/join_rank.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/trace_file.h"

namespace commreplay {
namespace {

struct Outcome {
  absl::StatusOr<std::vector<FileRecord>> records = std::vector<FileRecord>();
  Notes notes;
  absl::Status unreadable;
};

Outcome ReadOne(const InputFile& file, const FileOptions& options) {
  Outcome outcome;
  outcome.records = ReadTraceFile(file, options, outcome.notes);
  const absl::Status& status = outcome.records.status();
  if (file.named_by_user || !IsUnreadable(status)) return outcome;
  return {.notes = {MakeNote(NoteCode::kDamagedPartSkipped, Message(status))},
          .unreadable = status};
}

// A file gets threads in proportion to its part of all bytes, so that one large file among small
// ones uses them all.
int ThreadsFor(const InputFile& file, double total_size, int threads) {
  const double part = static_cast<double>(file.size) / std::max(total_size, 1.0);
  return std::clamp(static_cast<int>(std::lround(part * threads)), 1, threads);
}

std::vector<Outcome> ReadInParallel(std::span<const InputFile> files, const ReadOptions& options) {
  const int threads = std::max(options.threads, 1);
  double total_size = 0;
  for (const InputFile& file : files) total_size += static_cast<double>(file.size);
  std::vector<Outcome> outcomes(files.size());
  std::atomic<size_t> next = 0;
  std::mutex progress_mutex;
  int done = 0;
  const auto work = [&] {
    const absl::Cleanup stop_the_others = [&] { next = files.size(); };
    for (size_t i = next++; i < files.size(); i = next++) {
      const FileOptions file_options{ThreadsFor(files[i], total_size, threads), options.salvage};
      outcomes[i] = ReadOne(files[i], file_options);
      // Earlier files have all been taken, so the first error is still found.
      if (!outcomes[i].records.ok()) next = files.size();
      const std::lock_guard lock(progress_mutex);
      if (options.on_progress) options.on_progress(++done, static_cast<int>(files.size()));
    }
  };
  // Futures, which bring a lack of memory back to this thread.
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < std::min<size_t>(threads, files.size()); ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return outcomes;
}

std::vector<FileRecord> Take(std::vector<FileRecord>& records, std::span<const size_t> indices) {
  std::vector<FileRecord> taken;
  for (const size_t index : indices) taken.push_back(std::move(records[index]));
  return taken;
}

}  // namespace

absl::StatusOr<FilesRead> ReadFiles(std::span<const InputFile> files, const ReadOptions& options,
                                    Notes& notes) {
  FilesRead read;
  for (Outcome& outcome : ReadInParallel(files, options)) {
    CR_RETURN_IF_ERROR(outcome.records.status());
    AddNotes(notes, outcome.notes);
    for (FileRecord& record : *outcome.records) read.records.push_back(std::move(record));
    read.unreadable.Update(outcome.unreadable);
  }
  return read;
}

absl::Status ReadJob(std::span<const std::string> paths, const ReadOptions& options, Notes& notes,
                     absl::FunctionRef<absl::Status(RankRecord)> visit,
                     const std::function<absl::Status(const FileRecord&)>& visit_workload) {
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles(paths));
  CR_ASSIGN_OR_RETURN(FilesRead read, ReadFiles(files, options, notes));
  std::vector<FileRecord>& records = read.records;
  std::vector<FileSummary> summaries;
  for (const FileRecord& record : records) summaries.push_back(record.summary);
  CR_ASSIGN_OR_RETURN(const JobLayout layout, AssignRanks(summaries, paths, notes, options.cycle));
  CR_RETURN_IF_ERROR(CheckNoTraceIsLost(layout, read.unreadable));
  if (layout.workload) {
    const FileRecord& file = records[*layout.workload];
    return visit_workload ? visit_workload(file)
                          : InputError("{} is a workload file, not a trace", file.summary.source);
  }
  const std::vector<FileRecord> group_tables = Take(records, layout.group_tables);
  for (const RankFiles& rank : layout.ranks) {
    CR_ASSIGN_OR_RETURN(RankRecord record, JoinRank(rank.rank, layout.world_size,
                                                    Take(records, rank.files), group_tables));
    CR_RETURN_IF_ERROR(visit(std::move(record)));
  }
  return absl::OkStatus();
}

}  // namespace commreplay
