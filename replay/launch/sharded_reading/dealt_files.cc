#include "replay/launch/sharded_reading/dealt_files.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "replay/launch/sharded_reading/file_dealing.h"
#include "replay/launch/sharded_reading/reading_messages.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Files = std::vector<InputFile>;
using Indices = std::vector<size_t>;

class Dealer {
 public:
  explicit Dealer(JoinedJob& job) : job_(job), leads_(job.coordinator().rank() == GlobalRank(0)) {}

  absl::StatusOr<Files> Deal(std::span<const std::string> paths) && {
    CR_RETURN_IF_ERROR(WorkOnOwnFiles(job_, "listing the files", [&]() -> absl::Status {
      CR_ASSIGN_OR_RETURN(visible_, ListVisibleFiles(paths));
      return absl::OkStatus();
    }));
    CR_RETURN_IF_ERROR(job_.Agree(GatherViews()));
    if (!one_view_) CR_RETURN_IF_ERROR(SampleLookalikes());
    absl::StatusOr<std::vector<Files>> hands = std::vector<Files>();
    if (leads_) hands = DealFiles(views_, job_.coordinator().world_size());
    CR_RETURN_IF_ERROR(job_.Agree(hands.status()));
    absl::StatusOr<Files> own =
        Unpack<Files>(job_.Scatter([&](GlobalRank rank) { return Pack((*hands)[rank.value()]); }));
    CR_RETURN_IF_ERROR(job_.Agree(own.status()));
    return own;
  }

 private:
  // Only the first rank with each listing sends it. Otherwise a shared folder would cost rank 0 the
  // number of ranks times the number of files.
  absl::Status GatherViews() {
    const std::string listing = Pack(visible_);
    const std::string digest = std::to_string(std::hash<std::string>()(listing));
    CR_ASSIGN_OR_RETURN(const auto digests, job_.coordinator().AllGather(digest));
    one_view_ = std::ranges::count(digests, digest) == std::ssize(digests);
    const bool is_first =
        std::ranges::find(digests, digest) - digests.begin() == job_.coordinator().rank().value();
    std::map<std::string_view, size_t> view_with;
    return job_.Gather(is_first ? listing : "", [&](std::string_view bytes) -> absl::Status {
      const size_t rank = view_of_rank_.size();
      const auto [entry, is_new] = view_with.emplace(digests[rank], views_.size());
      if (is_new) {
        FileView& view = views_.emplace_back();
        CR_ASSIGN_OR_RETURN(view.visible, Unpack<VisibleFiles>(bytes));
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
        job_.Scatter([&](GlobalRank rank) { return Pack(SampledBy(rank)); });
    std::vector<uint64_t> own;
    CR_RETURN_IF_ERROR(WorkOnOwnFiles(job_, "comparing files of one name", [&]() -> absl::Status {
      CR_ASSIGN_OR_RETURN(const Indices indices, Unpack<Indices>(request));
      for (const size_t index : indices) own.push_back(SampleFile(visible_.files[index]));
      return absl::OkStatus();
    }));
    GlobalRank sender(0);
    return job_.Agree(job_.Gather(Pack(own), [&](std::string_view bytes) -> absl::Status {
      CR_ASSIGN_OR_RETURN(const auto samples, Unpack<std::vector<uint64_t>>(bytes));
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

  JoinedJob& job_;
  const bool leads_;
  VisibleFiles visible_;
  bool one_view_ = true;

  // These are empty but on rank 0.
  std::vector<FileView> views_;
  std::vector<size_t> view_of_rank_;
  std::vector<Indices> lookalikes_;
};

}  // namespace

absl::StatusOr<std::vector<InputFile>> DealFilesTogether(JoinedJob& job,
                                                         std::span<const std::string> paths) {
  return Dealer(job).Deal(paths);
}

std::string PlaceOf(JoinedJob& job) {
  return fmt::format("rank {} on {}", job.coordinator().rank(), HostName());
}

absl::Status WorkOnOwnFiles(JoinedJob& job, std::string activity,
                            absl::FunctionRef<absl::Status()> work) {
  const std::string place = PlaceOf(job);
  return job.WorkAlone(activity, [&] { return InContext(work(), place); });
}

}  // namespace commreplay
