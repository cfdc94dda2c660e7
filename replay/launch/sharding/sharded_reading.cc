#include "replay/launch/sharding/sharded_reading.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/launch/sharding/file_shards.h"
#include "replay/os/host_resources.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/link/join/join_rank.h"
#include "trace_schema/link/link.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Files = std::vector<InputFile>;
// Encoded UnlinkedRanks, with the notes that go with them.
using GraphsAndNotes = std::pair<std::string, Notes>;
using Indices = std::vector<size_t>;

// "rank 2 on node2".
std::string PlaceOf(RankProcess& process) {
  return fmt::format("rank {} on {}", process.world().rank(), HostName());
}

// Does `work` on this host's files. A path means little without its host, so an error names that.
absl::Status WorkOnOwnFiles(RankProcess& process, std::string activity,
                            absl::FunctionRef<absl::Status()> work) {
  const std::string place = PlaceOf(process);
  return process.WorkAlone(activity, [&] { return InContext(work(), place); });
}

// FindInputFiles and ShardFiles, over all that any rank sees. Each rank gets its own shard.
class FileSharder {
 public:
  explicit FileSharder(RankProcess& process) : process_(process), leads_(process.leads()) {}

  absl::StatusOr<Files> Shard(std::span<const std::string> paths) && {
    CR_RETURN_IF_ERROR(WorkOnOwnFiles(process_, "listing the files", [&]() -> absl::Status {
      CR_ASSIGN_OR_RETURN(visible_, ListVisibleFiles(paths));
      return absl::OkStatus();
    }));
    CR_RETURN_IF_ERROR(process_.Agree(GatherViews()));
    if (!one_view_) CR_RETURN_IF_ERROR(SampleLookalikes());
    absl::StatusOr<std::vector<Files>> shards = std::vector<Files>();
    if (leads_) shards = ShardFiles(views_, process_.world().world_size());
    CR_RETURN_IF_ERROR(process_.Agree(shards.status()));
    absl::StatusOr<Files> own = Decode<Files>(
        process_.Scatter([&](GlobalRank rank) { return Encode((*shards)[rank.value()]); }));
    CR_RETURN_IF_ERROR(process_.Agree(own.status()));
    return own;
  }

 private:
  // Only the first rank with each listing sends it. Otherwise a shared folder would cost rank 0 the
  // number of ranks times the number of files.
  absl::Status GatherViews() {
    const std::string listing = Encode(visible_);
    const std::string digest = std::to_string(std::hash<std::string>()(listing));
    CR_ASSIGN_OR_RETURN(const auto digests, process_.world().AllGather(digest));
    one_view_ = std::ranges::count(digests, digest) == std::ssize(digests);
    const bool is_first =
        std::ranges::find(digests, digest) - digests.begin() == process_.world().rank().value();
    std::map<std::string_view, size_t> view_with;
    return process_.Gather(is_first ? listing : "", [&](std::string_view bytes) -> absl::Status {
      const size_t rank = view_of_rank_.size();
      const auto [entry, is_new] = view_with.emplace(digests[rank], views_.size());
      if (is_new) {
        FileView& view = views_.emplace_back();
        CR_ASSIGN_OR_RETURN(view.visible, Decode<VisibleFiles>(bytes));
        view.samples.resize(view.visible.files.size());
      }
      views_[entry->second].ranks.emplace_back(static_cast<int32_t>(rank));
      view_of_rank_.push_back(entry->second);
      return absl::OkStatus();
    });
  }

  absl::Status SampleLookalikes() {
    lookalikes_ = FindLookalikes(views_);
    const std::string request =
        process_.Scatter([&](GlobalRank rank) { return Encode(SampledBy(rank)); });
    std::vector<uint64_t> own;
    CR_RETURN_IF_ERROR(
        WorkOnOwnFiles(process_, "comparing files of one name", [&]() -> absl::Status {
          CR_ASSIGN_OR_RETURN(const Indices indices, Decode<Indices>(request));
          for (const size_t index : indices) own.push_back(SampleFile(visible_.files[index]));
          return absl::OkStatus();
        }));
    GlobalRank sender(0);
    return process_.Agree(process_.Gather(Encode(own), [&](std::string_view bytes) -> absl::Status {
      CR_ASSIGN_OR_RETURN(const auto samples, Decode<std::vector<uint64_t>>(bytes));
      const Indices indices = SampledBy(sender);
      for (size_t i = 0; i < indices.size(); ++i) ViewOf(sender).samples[indices[i]] = samples[i];
      sender += GlobalRank(1);
      return absl::OkStatus();
    }));
  }

  FileView& ViewOf(GlobalRank rank) { return views_[view_of_rank_[rank.value()]]; }

  Indices SampledBy(GlobalRank rank) {
    if (ViewOf(rank).ranks.front() != rank) return {};
    return lookalikes_[view_of_rank_[rank.value()]];
  }

  RankProcess& process_;
  const bool leads_;
  VisibleFiles visible_;
  bool one_view_ = true;

  // These are empty but on rank 0.
  std::vector<FileView> views_;
  std::vector<size_t> view_of_rank_;
  std::vector<Indices> lookalikes_;
};

// Each phase ends in an agreement, so that no rank leaves while others wait for it.
class ShardedReader {
 public:
  ShardedReader(RankProcess& process, std::span<const std::string> paths)
      : process_(process),
        paths_(paths),
        own_(process.world().rank().value()),
        size_(process.world().world_size()) {}

  absl::StatusOr<Workload> Load(const ReadOptions& options) && {
    CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FileSharder(process_).Shard(paths_));
    CR_RETURN_IF_ERROR(WorkOnOwnFiles(process_, "reading its files", [&]() -> absl::Status {
      CR_ASSIGN_OR_RETURN(FilesRead read, ReadFiles(files, options, notes_));
      read_ = std::move(read.records);
      unreadable_ = std::move(read.unreadable);
      return absl::OkStatus();
    }));
    CR_RETURN_IF_ERROR(process_.Agree(Assign(options.cycle)));
    CR_RETURN_IF_ERROR(process_.Agree(SendRecordsToOwners()));
    CR_RETURN_IF_ERROR(process_.WorkAlone("building its graph", [&] { return BuildOwned(); }));
    CR_RETURN_IF_ERROR(process_.Agree(GatherGraphs()));
    CR_RETURN_IF_ERROR(process_.WorkAlone("linking the ranks", [&] { return LinkOnRankZero(); }));
    return std::move(workload_);
  }

 private:
  // Where a record is: `read_[index]` on the rank `reader`.
  struct Origin {
    int reader = 0;
    size_t index = 0;
  };

  absl::Status Assign(std::optional<int32_t> cycle) {
    std::vector<FileSummary> own;
    for (const FileRecord& record : read_) {
      FileSummary& summary = own.emplace_back(record.summary);
      if (summary.role != Role::kUnread && !summary.fault.empty()) {
        summary.fault = PlaceOf(process_) + ": " + summary.fault;
      }
    }
    CR_ASSIGN_OR_RETURN(const auto of_each, process_.world().AllGather(Encode(own)));
    // By name, so that nothing depends on how the files were sharded.
    std::multimap<std::string, std::pair<FileSummary, Origin>> by_name;
    for (int reader = 0; reader < size_; ++reader) {
      CR_ASSIGN_OR_RETURN(const auto some, Decode<std::vector<FileSummary>>(of_each[reader]));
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
    CR_ASSIGN_OR_RETURN(layout_, AssignRanks(all, paths_, own_ == 0 ? notes_ : repeated, cycle));
    return InContext(CheckNoTraceIsLost(layout_, unreadable_), PlaceOf(process_));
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
      std::vector<std::string> records;
      for (const size_t file : needed[owner]) {
        const Origin origin = origins_[file];
        if (origin.reader == own_) records.push_back(Encode(read_[origin.index]));
      }
      // An empty message needs no connection.
      if (!records.empty()) messages[owner] = Encode(records);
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
    CR_ASSIGN_OR_RETURN(messages, process_.world().Exchange(messages));
    for (const auto& [reader, files] : expected) {
      CR_ASSIGN_OR_RETURN(const auto records,
                          Decode<std::vector<std::string>>(std::exchange(messages[reader], {})));
      for (size_t i = 0; i < files.size(); ++i) {
        CR_ASSIGN_OR_RETURN(owned_records_[files[i]], Decode<FileRecord>(records.at(i)));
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
    const std::string own = Encode(GraphsAndNotes(Encode(std::exchange(graphs_, {})), notes_));
    return process_.Gather(own, [&](std::string_view bytes) -> absl::Status {
      CR_ASSIGN_OR_RETURN(const GraphsAndNotes sent, Decode<GraphsAndNotes>(bytes));
      CR_ASSIGN_OR_RETURN(auto graphs, Decode<std::vector<UnlinkedRank>>(sent.first));
      std::ranges::move(graphs, std::back_inserter(graphs_));
      AddNotes(notes_, sent.second);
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

  RankProcess& process_;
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

absl::StatusOr<Workload> LoadWorkloadTogether(RankProcess& process,
                                              std::span<const std::string> paths,
                                              ReadOptions options) {
  options.threads = std::max(options.threads / process.world().local_size(), 1);
  if (!process.leads()) options.on_progress = nullptr;
  return ShardedReader(process, paths).Load(options);
}

}  // namespace commreplay
