#include "replay/launch/sharded_reading/dealt_reading.h"

#include <algorithm>
#include <map>
#include <utility>

#include "replay/launch/sharded_reading/dealt_files.h"
#include "replay/launch/sharded_reading/reading_messages.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/join_rank.h"
#include "trace_schema/link/link.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Each phase ends in an agreement, so that no rank leaves while others wait for it.
class DealtReader {
 public:
  DealtReader(JoinedJob& job, std::span<const std::string> paths)
      : job_(job),
        paths_(paths),
        own_(job.coordinator().rank().value()),
        size_(job.coordinator().world_size()) {}

  absl::StatusOr<Workload> Load(const ReadOptions& options) && {
    CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, DealFilesTogether(job_, paths_));
    CR_RETURN_IF_ERROR(WorkOnOwnFiles(job_, "reading its files", [&]() -> absl::Status {
      CR_ASSIGN_OR_RETURN(FilesRead read, ReadFiles(files, options, notes_));
      read_ = std::move(read.records);
      unreadable_ = std::move(read.unreadable);
      return absl::OkStatus();
    }));
    CR_RETURN_IF_ERROR(job_.Agree(Assign()));
    CR_RETURN_IF_ERROR(job_.Agree(SendRecordsToOwners()));
    CR_RETURN_IF_ERROR(job_.WorkAlone("building its graph", [&] { return BuildOwned(); }));
    CR_RETURN_IF_ERROR(job_.Agree(GatherGraphs()));
    CR_RETURN_IF_ERROR(job_.WorkAlone("linking the ranks", [&] { return LinkOnRankZero(); }));
    return std::move(workload_);
  }

 private:
  // Where a record is: `read_[index]` on the rank `reader`.
  struct Origin {
    int reader = 0;
    size_t index = 0;
  };

  absl::Status Assign() {
    std::vector<FileSummary> own;
    for (const FileRecord& record : read_) own.push_back(record.summary);
    CR_ASSIGN_OR_RETURN(const auto of_each, job_.coordinator().AllGather(Encode(own)));
    // By name, so that nothing depends on how the files were dealt.
    std::multimap<std::string, std::pair<FileSummary, Origin>> by_name;
    for (int reader = 0; reader < size_; ++reader) {
      CR_ASSIGN_OR_RETURN(const auto some, DecodeFileSummaries(of_each[reader]));
      for (size_t index = 0; index < some.size(); ++index) {
        by_name.emplace(some[index].source, std::pair(some[index], Origin{reader, index}));
      }
    }
    std::vector<FileSummary> all;
    for (auto& [name, file] : by_name) {
      all.push_back(std::move(file.first));
      origins_.push_back(file.second);
    }
    // All ranks make the same notes here, and rank 0 needs them once.
    Notes repeated = notes_;
    CR_ASSIGN_OR_RETURN(layout_, AssignRanks(all, paths_, own_ == 0 ? notes_ : repeated));
    return InContext(CheckNoTraceIsLost(layout_, unreadable_), PlaceOf(job_));
  }

  int OwnerOf(const RankFiles& rank) const { return rank.rank.value() % size_; }

  // The files that each rank needs.
  std::vector<std::vector<size_t>> FilesByOwner() const {
    std::vector<std::vector<size_t>> files(size_, layout_.group_tables);
    for (const RankFiles& rank : layout_.ranks) {
      std::ranges::copy(rank.files, std::back_inserter(files[OwnerOf(rank)]));
    }
    if (layout_.workload) files.front().push_back(*layout_.workload);
    return files;
  }

  absl::Status SendRecordsToOwners() {
    const std::vector<std::vector<size_t>> needed = FilesByOwner();
    std::vector<std::string> messages(size_);
    for (int owner = 0; owner < size_; ++owner) {
      if (owner == own_) continue;
      Parcel parcel;
      for (const size_t file : needed[owner]) {
        const Origin origin = origins_[file];
        if (origin.reader == own_) parcel.items.push_back(Encode(read_[origin.index]));
      }
      // An empty message needs no connection.
      if (!parcel.items.empty()) messages[owner] = Pack(parcel);
    }
    std::map<int, std::vector<size_t>> expected;
    for (const size_t file : needed[own_]) {
      if (const Origin origin = origins_[file]; origin.reader == own_) {
        owned_records_.emplace(file, std::move(read_[origin.index]));
      } else {
        expected[origin.reader].push_back(file);
      }
    }
    read_.clear();
    CR_ASSIGN_OR_RETURN(messages, job_.coordinator().Exchange(messages));
    for (const auto& [reader, files] : expected) {
      CR_ASSIGN_OR_RETURN(const Parcel parcel, Unpack<Parcel>(std::exchange(messages[reader], {})));
      for (size_t i = 0; i < files.size(); ++i) {
        CR_ASSIGN_OR_RETURN(owned_records_[files[i]], DecodeFileRecord(parcel.items.at(i)));
      }
    }
    return absl::OkStatus();
  }

  std::vector<FileRecord> Take(const std::vector<size_t>& files) {
    std::vector<FileRecord> taken;
    for (const size_t file : files) taken.push_back(std::move(owned_records_.at(file)));
    return taken;
  }

  absl::Status BuildOwned() {
    if (layout_.workload && own_ == 0) {
      CR_ASSIGN_OR_RETURN(workload_, OpenWorkloadFile(Take({*layout_.workload}).front()));
    }
    const std::vector<FileRecord> group_tables = Take(layout_.group_tables);
    for (const RankFiles& rank : layout_.ranks) {
      if (OwnerOf(rank) != own_) continue;
      CR_ASSIGN_OR_RETURN(RankRecord record,
                          JoinRank(rank.rank, layout_.world_size, Take(rank.files), group_tables));
      CR_ASSIGN_OR_RETURN(graphs_.emplace_back(), BuildUnlinkedRank(std::move(record)));
    }
    return absl::OkStatus();
  }

  absl::Status GatherGraphs() {
    const std::string own = Pack(Parcel{{EncodeUnlinkedRanks(std::exchange(graphs_, {}))}, notes_});
    return job_.Gather(own, [&](std::string_view bytes) -> absl::Status {
      CR_ASSIGN_OR_RETURN(const Parcel parcel, Unpack<Parcel>(bytes));
      CR_ASSIGN_OR_RETURN(auto graphs, DecodeUnlinkedRanks(parcel.items.front()));
      std::ranges::move(graphs, std::back_inserter(graphs_));
      AddNotes(notes_, parcel.notes);
      return absl::OkStatus();
    });
  }

  absl::Status LinkOnRankZero() {
    if (own_ != 0) return absl::OkStatus();
    if (layout_.workload) {
      AddNotes(workload_.notes, notes_);
      return absl::OkStatus();
    }
    CR_ASSIGN_OR_RETURN(workload_, Link(std::move(graphs_), std::move(notes_)));
    return absl::OkStatus();
  }

  JoinedJob& job_;
  const std::span<const std::string> paths_;
  const int own_;
  const int size_;

  Notes notes_;
  absl::Status unreadable_;
  std::vector<FileRecord> read_;
  JobLayout layout_;
  // These two are indexed as the files of `layout_` are.
  std::vector<Origin> origins_;
  std::map<size_t, FileRecord> owned_records_;
  // Those that this rank built; in the end all, on rank 0.
  std::vector<UnlinkedRank> graphs_;
  Workload workload_;
};

}  // namespace

absl::StatusOr<Workload> LoadWorkloadTogether(JoinedJob& job, std::span<const std::string> paths,
                                              ReadOptions options) {
  options.threads = std::max(options.threads / job.coordinator().local_size(), 1);
  if (job.coordinator().rank() != GlobalRank(0)) options.on_progress = nullptr;
  return DealtReader(job, paths).Load(options);
}

}  // namespace commreplay
