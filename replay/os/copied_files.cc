#include "replay/os/copied_files.h"

#include <fstream>

#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

CopiedFiles::~CopiedFiles() {
  std::error_code ignored;
  for (auto path = made_.rbegin(); path != made_.rend(); ++path)
    std::filesystem::remove(*path, ignored);
}

absl::Status CopiedFiles::Write(const std::map<std::string, std::string>& files) {
  for (const auto& [path, contents] : files) {
    std::error_code error;
    if (!std::filesystem::exists(path, error)) {
      std::filesystem::path folder;
      for (const std::filesystem::path& part : std::filesystem::path(path).parent_path()) {
        if (std::filesystem::create_directory(folder /= part, error)) made_.push_back(folder);
      }
      made_.emplace_back(path);
      std::ofstream(path, std::ios::binary) << contents;
    }
    if (ReadFile(path).value_or("") != contents) {
      return RunError("{} cannot be written here, or differs from rank 0's", Printable(path));
    }
  }
  return absl::OkStatus();
}

}  // namespace commreplay
