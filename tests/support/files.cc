#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace commreplay {

std::filesystem::path SourcePath(std::string_view relative) {
  return std::filesystem::path(COMMREPLAY_SOURCE_DIR) / relative;
}

std::filesystem::path CorpusPath(std::string_view relative) {
  return SourcePath("../shared/corpus").lexically_normal() / relative;
}

std::string Contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << "cannot open " << path;
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

ScratchDirectory::ScratchDirectory() {
  std::string pattern = std::filesystem::temp_directory_path() / "commreplay-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) std::abort();
  path_ = pattern;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchDirectory::Write(std::string_view name,
                                              std::string_view contents) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

}  // namespace commreplay
