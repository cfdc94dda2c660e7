#include "replay/launch/launcher/hand_off.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "replay/os/failure.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::StatusOr<HandOff> CreateHandOff(const std::filesystem::path& scratch_directory) {
  std::error_code error;
  std::string folder =
      std::filesystem::absolute(scratch_directory / ".commreplay-XXXXXX", error).string();
  if (mkdtemp(folder.data()) != nullptr) return HandOff{folder};
  error.assign(errno, std::generic_category());
  if (IsFullDisk(error)) {
    return RunError("cannot write in {}: {}", Printable(scratch_directory.string()),
                    error.message());
  }
  return InputError("cannot write in {}: {}; choose another folder",
                    Printable(scratch_directory.string()), error.message());
}

void HandOff::Remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

absl::StatusOr<JobSettings> ReadJobSettings(const HandOff& hand_off) {
  absl::StatusOr<JobSettings> settings = ReadMessage<JobSettings>(hand_off.Settings());
  if (settings.ok()) return settings;
  return RunError("{}; every host must be able to reach that folder", Message(settings.status()));
}

absl::Status PublishFile(const std::filesystem::path& path, std::string_view bytes) {
  const std::string draft = fmt::format("{}.{}", path.string(), gettid());
  std::ofstream file(draft, std::ios::binary);
  file.write(bytes.data(), std::ssize(bytes));
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return absl::OkStatus();
  const int error = errno;
  std::remove(draft.c_str());
  return RunError("cannot write {}: {}", Printable(path.string()), std::strerror(error));
}

absl::StatusOr<std::string> ReadPublishedFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (const int error = errno; !file) {
    return RunError("cannot read {}: {}", Printable(path.string()), std::strerror(error));
  }
  // Not through a string stream, which would hide that memory ran out.
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (file.read(piece.data(), piece.size()).gcount() > 0)
    bytes.append(piece.data(), file.gcount());
  return bytes;
}

}  // namespace commreplay
