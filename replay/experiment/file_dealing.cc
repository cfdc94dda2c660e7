#include "replay/experiment/file_dealing.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "trace_schema/io/wire.h"

namespace commreplay {

CR_WIRE_FIELDS(InputFile, path, size, named_by_user)
CR_WIRE_FIELDS(VisibleFiles, files, written_at, missing)
CR_WIRE_FIELDS(Parcel, items, notes)

VisibleFiles ListVisibleFiles(std::span<const std::string> paths) {
  VisibleFiles visible;
  for (const std::string& path : paths) {
    const absl::StatusOr<std::vector<InputFile>> found = FindInputFiles({&path, 1});
    if (!found.ok()) {
      visible.missing[path] = Message(found.status());
      continue;
    }
    for (const InputFile& file : *found) {
      std::error_code unreadable;
      visible.files.push_back(file);
      visible.written_at.push_back(
          std::filesystem::last_write_time(file.path, unreadable).time_since_epoch().count());
    }
  }
  return visible;
}

absl::StatusOr<std::vector<VisibleFiles>> DealFiles(std::span<const VisibleFiles> by_rank) {
  for (const auto& missing : by_rank.front().missing) {
    const auto lacks = [&](const VisibleFiles& rank) {
      return rank.missing.contains(missing.first);
    };
    if (std::ranges::all_of(by_rank, lacks)) return InputError("{}", missing.second);
  }
  struct Seen {
    InputFile file;
    std::vector<size_t> ranks;
  };
  // Largest first, so that the small ones fill in.
  std::map<std::tuple<int64_t, std::string, int64_t>, Seen> seen;
  for (size_t rank = 0; rank < by_rank.size(); ++rank) {
    for (size_t index = 0; index < by_rank[rank].files.size(); ++index) {
      const InputFile& file = by_rank[rank].files[index];
      Seen& entry = seen[{-file.size, file.path, by_rank[rank].written_at[index]}];
      entry.file = file;
      entry.ranks.push_back(rank);
    }
  }
  std::vector<VisibleFiles> dealt(by_rank.size());
  std::vector<int64_t> load(by_rank.size());
  for (const auto& [key, entry] : seen) {
    const size_t reader =
        std::ranges::min(entry.ranks, {}, [&](size_t rank) { return load[rank]; });
    load[reader] += entry.file.size + 1;
    dealt[reader].files.push_back(entry.file);
  }
  return dealt;
}

std::string Encode(const VisibleFiles& files) { return ToWire(files); }
std::string Encode(const Parcel& parcel) { return ToWire(parcel); }

absl::StatusOr<VisibleFiles> DecodeVisibleFiles(std::string_view bytes) {
  return FromWire<VisibleFiles>(bytes);
}
absl::StatusOr<Parcel> DecodeParcel(std::string_view bytes) { return FromWire<Parcel>(bytes); }

}  // namespace commreplay
