#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <new>
#include <set>
#include <system_error>
#include <utility>

#include "trace_schema/io/input_files.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The same for every name and link of one file.
using FileIdentity = std::pair<dev_t, ino_t>;

FileIdentity IdentityOf(const struct stat& info) { return {info.st_dev, info.st_ino}; }

class FileFinder {
 public:
  absl::Status AddNamed(const std::string& path) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0) {
      return InputError("{}: {}; name a trace file, or a folder or archive of traces",
                        Printable(path), std::generic_category().message(errno));
    }
    if (S_ISDIR(info.st_mode)) {
      if (const std::error_code error = Search(path, info)) {
        return InputError("{}: cannot list the folder ({}); check its permissions", Printable(path),
                          error.message());
      }
    } else if (S_ISREG(info.st_mode) || S_ISFIFO(info.st_mode)) {
      AddFile(path, info).named_by_user = true;
    } else {
      return InputError("{}: is a device or socket; name a trace file, or a folder or archive",
                        Printable(path));
    }
    return absl::OkStatus();
  }

  std::vector<InputFile> TakeFiles() { return std::move(files_); }

 private:
  InputFile& AddFile(const std::string& path, const struct stat& info) {
    const auto [entry, added] = index_of_.emplace(IdentityOf(info), files_.size());
    if (added) files_.push_back({path, S_ISREG(info.st_mode) ? info.st_size : 0});
    return files_[entry->second];
  }

  std::error_code Search(const fs::path& folder, const struct stat& info) {
    if (!searched_.insert(IdentityOf(info)).second) return {};
    std::error_code error;
    std::vector<fs::path> entries;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      entries.push_back(entry->path());
    }
    if (error == std::errc::not_enough_memory) throw std::bad_alloc();
    if (error) return error;
    std::ranges::sort(entries);
    for (const fs::path& entry : entries) AddFound(entry);
    return {};
  }

  void AddFound(const fs::path& path) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0) {
      // A broken link may stand for a rank's trace, so it is not passed over in silence.
      if (lstat(path.c_str(), &info) == 0) {
        AddFile(path, info);
      } else {
        files_.push_back({path});
      }
    } else if (S_ISREG(info.st_mode)) {
      AddFile(path, info);
    } else if (S_ISDIR(info.st_mode) && !IsIgnoredFolder(path.filename().native()) &&
               !LeadsUpward(path) && Search(path, info)) {
      AddFile(path, info);
    }
  }

  // A link to a folder above itself would bring in the jobs beside this one.
  static bool LeadsUpward(const fs::path& path) {
    std::error_code error;
    if (!fs::is_symlink(path, error)) return false;
    const fs::path target = fs::canonical(path, error);
    const fs::path parent = fs::canonical(path.parent_path(), error);
    return std::mismatch(target.begin(), target.end(), parent.begin(), parent.end()).first ==
           target.end();
  }

  std::vector<InputFile> files_;
  std::map<FileIdentity, size_t> index_of_;
  std::set<FileIdentity> searched_;
};

}  // namespace

bool IsIgnoredFolder(std::string_view name) {
  return name.starts_with(".commreplay") || name.starts_with(".git");
}

absl::StatusOr<std::vector<InputFile>> FindInputFiles(std::span<const std::string> paths) {
  FileFinder finder;
  for (const std::string& path : paths) CR_RETURN_IF_ERROR(finder.AddNamed(path));
  return finder.TakeFiles();
}

}  // namespace commreplay
