#ifndef COMMREPLAY_REPLAY_OS_COPIED_FILES_H_
#define COMMREPLAY_REPLAY_OS_COPIED_FILES_H_

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace commreplay {

// Another host's files, at the same paths on this one for as long as this object lives.
class CopiedFiles {
 public:
  CopiedFiles() = default;
  ~CopiedFiles();
  CopiedFiles(const CopiedFiles&) = delete;
  CopiedFiles& operator=(const CopiedFiles&) = delete;

  // `files` has contents by absolute path. One that exists is left alone, and must hold the same.
  absl::Status Write(const std::map<std::string, std::string>& files);

 private:
  // Files and folders, in the order in which they were made.
  std::vector<std::filesystem::path> made_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_COPIED_FILES_H_
