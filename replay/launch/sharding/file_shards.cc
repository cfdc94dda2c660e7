#include "replay/launch/sharding/file_shards.h"

#include <sys/stat.h>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "trace_schema/link/join/assign_ranks.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// A rank has one file of each format. A number in more names than this means something else.
constexpr int kMostFilesOfOneRank = 4;

// All that a copy keeps. It sorts the largest files first.
using Looks = std::tuple<int64_t, std::string_view, int64_t>;

Looks LooksOf(const VisibleFile& seen) {
  return {-seen.file.size, seen.file.path, seen.written_at};
}

struct DistinctFile {
  const InputFile* file = nullptr;
  std::vector<const FileView*> views;
  std::optional<GlobalRank> reader;

  bool IsSeenBy(GlobalRank rank) const {
    return std::ranges::any_of(
        views, [&](const FileView* view) { return std::ranges::binary_search(view->ranks, rank); });
  }
};

absl::Status CheckEachPathIsSeen(std::span<const FileView> views) {
  for (const auto& missing : views.front().visible.missing) {
    const auto lacks = [&](const FileView& view) {
      return view.visible.missing.contains(missing.first);
    };
    if (std::ranges::all_of(views, lacks)) return InputError("{}", missing.second);
  }
  return absl::OkStatus();
}

// Largest first.
std::vector<DistinctFile> MergeViews(std::span<const FileView> views) {
  std::map<std::pair<Looks, std::optional<uint64_t>>, DistinctFile> merged;
  for (const FileView& view : views) {
    for (size_t index = 0; index < view.visible.files.size(); ++index) {
      const VisibleFile& seen = view.visible.files[index];
      DistinctFile& distinct = merged[{LooksOf(seen), view.samples[index]}];
      distinct.file = &seen.file;
      distinct.views.push_back(&view);
    }
  }
  std::vector<DistinctFile> files;
  for (auto& [key, distinct] : merged) files.push_back(std::move(distinct));
  return files;
}

// A rank that reads its own files holds nothing of another's, and sends nothing. The name is only a
// hint: whose a file is, is settled once it has been read.
void AssignByName(std::vector<DistinctFile>& files, int world_size) {
  std::map<GlobalRank, std::vector<DistinctFile*>> named;
  for (DistinctFile& distinct : files) {
    const std::optional<GlobalRank> rank = RankInName(distinct.file->path, world_size);
    if (rank && distinct.IsSeenBy(*rank)) named[*rank].push_back(&distinct);
  }
  for (const auto& [rank, own] : named) {
    if (own.size() > kMostFilesOfOneRank) continue;
    for (DistinctFile* distinct : own) distinct->reader = rank;
  }
}

void AssignTheRest(std::vector<DistinctFile>& files, int world_size) {
  std::vector<int64_t> load(world_size);
  const auto charge = [&](const DistinctFile& distinct) {
    load[distinct.reader->value()] += distinct.file->size + 1;
  };
  // Among equals the last rank, which spares rank 0.
  const auto burden = [&](GlobalRank rank) { return std::pair(load[rank.value()], -rank.value()); };
  for (const DistinctFile& distinct : files) {
    if (distinct.reader) charge(distinct);
  }
  for (DistinctFile& distinct : files) {
    if (distinct.reader) continue;
    std::vector<GlobalRank> idlest;
    for (const FileView* view : distinct.views) {
      idlest.push_back(std::ranges::min(view->ranks, {}, burden));
    }
    distinct.reader = std::ranges::min(idlest, {}, burden);
    charge(distinct);
  }
}

constexpr int64_t kSampleBytes = 16 << 10;

bool IsAbsent(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

VisibleFile Identify(const InputFile& file) {
  struct stat info{};
  // Whoever reads it will say what is wrong.
  if (stat(file.path.c_str(), &info) != 0) return {.file = file};
  return {.file = file,
          .written_at = info.st_mtim.tv_sec,
          .inode = info.st_ino,
          .changed_at_ns = info.st_ctim.tv_sec * int64_t{1'000'000'000} + info.st_ctim.tv_nsec};
}

}  // namespace

std::vector<std::vector<size_t>> FindLookalikes(std::span<const FileView> views) {
  std::map<Looks, std::set<std::pair<uint64_t, int64_t>>> identities;
  for (const FileView& view : views) {
    for (const VisibleFile& seen : view.visible.files) {
      identities[LooksOf(seen)].emplace(seen.inode, seen.changed_at_ns);
    }
  }
  std::vector<std::vector<size_t>> by_view;
  for (const FileView& view : views) {
    std::vector<size_t>& indices = by_view.emplace_back();
    for (size_t index = 0; index < view.visible.files.size(); ++index) {
      if (identities[LooksOf(view.visible.files[index])].size() > 1) indices.push_back(index);
    }
  }
  return by_view;
}

absl::StatusOr<std::vector<std::vector<InputFile>>> ShardFiles(std::span<const FileView> views,
                                                               int world_size) {
  CR_RETURN_IF_ERROR(CheckEachPathIsSeen(views));
  std::vector<DistinctFile> files = MergeViews(views);
  AssignByName(files, world_size);
  AssignTheRest(files, world_size);
  std::vector<std::vector<InputFile>> shards(world_size);
  for (const DistinctFile& distinct : files) {
    shards[distinct.reader->value()].push_back(*distinct.file);
  }
  return shards;
}

absl::StatusOr<VisibleFiles> ListVisibleFiles(std::span<const std::string> paths) {
  VisibleFiles visible;
  std::vector<std::string> present;
  for (const std::string& path : paths) {
    if (IsAbsent(path)) {
      visible.missing[path] = Message(FindInputFiles({&path, 1}).status());
    } else {
      present.push_back(path);
    }
  }
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles(present));
  std::ranges::transform(files, std::back_inserter(visible.files), Identify);
  return visible;
}

uint64_t SampleFile(const VisibleFile& seen) {
  const int64_t length = std::min(seen.file.size, kSampleBytes);
  std::string sample(2 * length, '\0');
  std::ifstream bytes;
  // A pipe has no size, and can be opened only once.
  if (length > 0) bytes.open(seen.file.path, std::ios::binary);
  bytes.read(sample.data(), length).seekg(seen.file.size - length).read(&sample[length], length);
  if (length == 0 || !bytes) sample = fmt::format("{} {}", seen.inode, seen.changed_at_ns);
  // Unlike Abseil's, this hash is the same in every process.
  return std::hash<std::string>()(sample);
}

}  // namespace commreplay
