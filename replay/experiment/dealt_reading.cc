#include "replay/experiment/dealt_reading.h"

#include <algorithm>
#include <map>
#include <utility>

#include "replay/experiment/file_dealing.h"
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
  DealtReader(JoinedJob& job, std::span<const std::string> paths, const ReadOptions& options)
      : job_(job),
        paths_(paths),
        options_(options),
        own_(job.coordinator().rank().value()),
        size_(job.coordinator().world_size()) {}

  absl::StatusOr<Workload> Load() && {
    using Phase = absl::Status (DealtReader::*)();
    for (const Phase phase : {&DealtReader::Deal, &DealtReader::Read, &DealtReader::Assign,
                              &DealtReader::BuildOwned, &DealtReader::LinkOnRankZero}) {
      CR_RETURN_IF_ERROR(job_.Agree((this->*phase)()));
    }
    return std::move(workload_);
  }

 private:
  absl::StatusOr<std::vector<std::string>> GatherOnRankZero(std::string bytes) {
    std::vector<std::string> to_each(size_);
    to_each.front() = std::move(bytes);
    CR_ASSIGN_OR_RETURN(auto received, job_.coordinator().Exchange(to_each));
    if (own_ != 0) received.clear();
    return received;
  }

  absl::Status Deal() {
    CR_ASSIGN_OR_RETURN(const auto lists, GatherOnRankZero(Encode(ListVisibleFiles(paths_))));
    hands_.resize(size_);
    if (own_ != 0) return absl::OkStatus();
    std::vector<VisibleFiles> by_rank;
    for (const std::string& list : lists) {
      CR_ASSIGN_OR_RETURN(by_rank.emplace_back(), DecodeVisibleFiles(list));
    }
    CR_ASSIGN_OR_RETURN(const std::vector<VisibleFiles> dealt, DealFiles(by_rank));
    std::ranges::transform(dealt, hands_.begin(), [](const auto& hand) { return Encode(hand); });
    return absl::OkStatus();
  }

  absl::Status Read() {
    CR_ASSIGN_OR_RETURN(const auto from_each, job_.coordinator().Exchange(hands_));
    CR_ASSIGN_OR_RETURN(const VisibleFiles hand, DecodeVisibleFiles(from_each.front()));
    CR_ASSIGN_OR_RETURN(records_, ReadFiles(hand.files, options_, notes_));
    return absl::OkStatus();
  }

  absl::Status Assign() {
    std::vector<FileSummary> own;
    for (const FileRecord& record : records_) own.push_back(record.summary);
    CR_ASSIGN_OR_RETURN(const auto of_each, job_.coordinator().AllGather(Encode(own)));
    std::vector<FileSummary> all;
    for (const std::string& bytes : of_each) {
      CR_ASSIGN_OR_RETURN(const std::vector<FileSummary> some, DecodeFileSummaries(bytes));
      all.insert(all.end(), some.begin(), some.end());
      reader_of_file_.resize(all.size(), static_cast<int>(&bytes - of_each.data()));
    }
    CR_ASSIGN_OR_RETURN(layout_, AssignRanks(all, paths_, notes_));
    return absl::OkStatus();
  }

  int OwnerOf(const RankFiles& rank) const { return rank.rank.value() % size_; }

  // The files that `owner` needs, by rising index.
  std::vector<size_t> FilesFor(int owner) const {
    std::vector<size_t> files = layout_.group_tables;
    for (const RankFiles& rank : layout_.ranks) {
      if (OwnerOf(rank) == owner) files.insert(files.end(), rank.files.begin(), rank.files.end());
    }
    if (layout_.workload && owner == 0) files.push_back(*layout_.workload);
    std::ranges::sort(files);
    return files;
  }

  absl::StatusOr<std::map<size_t, FileRecord>> ExchangeRecords() {
    const size_t first_own =
        std::ranges::lower_bound(reader_of_file_, own_) - reader_of_file_.begin();
    std::vector<std::string> to_each;
    for (int owner = 0; owner < size_; ++owner) {
      Parcel parcel;
      for (const size_t file : FilesFor(owner)) {
        if (reader_of_file_[file] == own_)
          parcel.items.push_back(Encode(records_[file - first_own]));
      }
      to_each.push_back(Encode(parcel));
    }
    records_.clear();
    CR_ASSIGN_OR_RETURN(const auto from_each, job_.coordinator().Exchange(to_each));
    // Files are numbered by reader, so they arrive by rising index.
    const std::vector<size_t> expected = FilesFor(own_);
    std::map<size_t, FileRecord> received;
    for (const std::string& bytes : from_each) {
      CR_ASSIGN_OR_RETURN(const Parcel parcel, DecodeParcel(bytes));
      for (const std::string& item : parcel.items) {
        CR_ASSIGN_OR_RETURN(FileRecord record, DecodeFileRecord(item));
        received.emplace(expected.at(received.size()), std::move(record));
      }
    }
    return received;
  }

  absl::Status BuildOwned() {
    CR_ASSIGN_OR_RETURN(auto records, ExchangeRecords());
    if (layout_.workload && own_ == 0) {
      CR_ASSIGN_OR_RETURN(workload_, OpenWorkloadFile(records.at(*layout_.workload)));
    }
    const auto take = [&](const std::vector<size_t>& files) {
      std::vector<FileRecord> taken;
      for (const size_t file : files) taken.push_back(std::move(records.at(file)));
      return taken;
    };
    const std::vector<FileRecord> group_tables = take(layout_.group_tables);
    for (const RankFiles& rank : layout_.ranks) {
      if (OwnerOf(rank) != own_) continue;
      CR_ASSIGN_OR_RETURN(RankRecord record,
                          JoinRank(rank.rank, layout_.world_size, take(rank.files), group_tables));
      CR_ASSIGN_OR_RETURN(owned_.emplace_back(), BuildUnlinkedRank(std::move(record)));
    }
    return absl::OkStatus();
  }

  absl::Status LinkOnRankZero() {
    CR_ASSIGN_OR_RETURN(const auto parcels,
                        GatherOnRankZero(Encode(Parcel{{EncodeUnlinkedRanks(owned_)}, notes_})));
    if (own_ != 0) return absl::OkStatus();
    std::vector<UnlinkedRank> all;
    for (const std::string& bytes : parcels) {
      CR_ASSIGN_OR_RETURN(const Parcel parcel, DecodeParcel(bytes));
      CR_ASSIGN_OR_RETURN(auto ranks, DecodeUnlinkedRanks(parcel.items.front()));
      std::ranges::move(ranks, std::back_inserter(all));
      AddNotes(notes_, parcel.notes);
    }
    if (layout_.workload) {
      AddNotes(workload_.notes, notes_);
      return absl::OkStatus();
    }
    CR_ASSIGN_OR_RETURN(workload_, Link(std::move(all), std::move(notes_)));
    return absl::OkStatus();
  }

  JoinedJob& job_;
  const std::span<const std::string> paths_;
  const ReadOptions& options_;
  const int own_;
  const int size_;

  Notes notes_;
  // On rank 0, each rank's files, encoded.
  std::vector<std::string> hands_;
  std::vector<FileRecord> records_;
  // Indexed as the files of `layout_` are.
  std::vector<int> reader_of_file_;
  JobLayout layout_;
  std::vector<UnlinkedRank> owned_;
  Workload workload_;
};

}  // namespace

absl::StatusOr<Workload> LoadWorkloadTogether(JoinedJob& job, std::span<const std::string> paths,
                                              ReadOptions options) {
  options.threads = std::max(options.threads / job.coordinator().local_size(), 1);
  if (job.coordinator().rank() != GlobalRank(0)) options.on_progress = nullptr;
  return DealtReader(job, paths, options).Load();
}

}  // namespace commreplay
