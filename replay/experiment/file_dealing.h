#ifndef COMMREPLAY_REPLAY_EXPERIMENT_FILE_DEALING_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_FILE_DEALING_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// The files that one rank can see.
struct VisibleFiles {
  std::vector<InputFile> files;
  // When each was last written, which tells apart files of one name on different hosts.
  std::vector<int64_t> written_at;
  // The error for each of the user's paths that does not exist here.
  std::map<std::string, std::string> missing;
};

VisibleFiles ListVisibleFiles(std::span<const std::string> paths);

// Gives each file to one rank that sees it, evening out their bytes. It is an error if no rank sees
// one of the user's paths.
absl::StatusOr<std::vector<VisibleFiles>> DealFiles(std::span<const VisibleFiles> by_rank);

// Encoded values on their way between ranks, with the notes that go with them.
struct Parcel {
  std::vector<std::string> items;
  Notes notes;
};

std::string Encode(const VisibleFiles& files);
std::string Encode(const Parcel& parcel);
absl::StatusOr<VisibleFiles> DecodeVisibleFiles(std::string_view bytes);
absl::StatusOr<Parcel> DecodeParcel(std::string_view bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_FILE_DEALING_H_
