#include "replay/backends/nccl/settings/library_path.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "fmt/ranges.h"
#include "replay/os/elf_file.h"
#include "replay/os/environment.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The entries of `folder` whose names start with `prefix`, in order. None if it cannot be read.
std::vector<fs::path> Entries(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

// `root` itself, and the folders for Python's packages if it is an environment.
std::vector<fs::path> PackageFolders(const fs::path& root, std::string_view python) {
  std::vector<fs::path> folders = {root};
  for (const char* lib : {"lib", "lib64", "local/lib"}) {
    for (const fs::path& version : Entries(root / lib, python)) {
      folders.push_back(version / "site-packages");
      folders.push_back(version / "dist-packages");
    }
  }
  return folders;
}

std::vector<fs::path> LibraryFolders(const fs::path& root, std::string_view python) {
  std::vector<fs::path> folders = {root, root / "lib", root / "lib64", root / "build/lib"};
  for (const char* machine : {"x86_64", "aarch64", "powerpc64le"}) {
    folders.push_back(root / "lib" / fmt::format("{}-linux-gnu", machine));
  }
  for (const fs::path& packages : PackageFolders(root, python)) {
    folders.push_back(packages / "nvidia/nccl/lib");
    folders.push_back(packages / "torch/lib");
    for (const fs::path& rocm : Entries(packages, "_rocm_sdk_libraries")) {
      folders.push_back(rocm / "lib");
    }
  }
  return folders;
}

// The soname settles it. Without one, any version counts, and so does PyTorch's bare librccl.so.
std::vector<fs::path> LibrariesIn(const fs::path& folder, const std::string& soname) {
  std::error_code error;
  if (fs::is_regular_file(folder / soname, error)) return {folder / soname};
  return Entries(folder, fs::path(soname).stem().string());
}

absl::StatusOr<std::string> Search(const std::string& given, const fs::path& root,
                                   std::string_view python, GpuVendor vendor) {
  const std::string soname = LibrarySoname(vendor);
  // By real path, since environments are full of links to one file.
  std::map<fs::path, std::string> found;
  for (const fs::path& folder : LibraryFolders(root, python)) {
    for (const fs::path& file : LibrariesIn(folder, soname)) {
      std::error_code error;
      if (fs::is_regular_file(file, error))
        found.emplace(fs::canonical(file, error), file.string());
    }
  }
  if (found.size() == 1) return found.begin()->second;
  if (found.empty()) {
    return InputError(
        "--library {}: no {} is in {}, its lib or lib64, or its Python packages (nvidia/nccl/lib, "
        "torch/lib); install {} there, or give the file itself. A PyTorch that has {} linked in "
        "has no such file",
        Printable(given), soname, Printable(root.string()), LibraryName(vendor),
        LibraryName(vendor));
  }
  std::vector<std::string> files;
  files.reserve(found.size());
  for (const auto& [real, file] : found) files.push_back(Printable(file));
  return WithCode(
      ErrorCode::kSeveralLibraries,
      InputError("--library {} holds {} copies of {}: {}; give the file that you mean",
                 Printable(given), files.size(), LibraryName(vendor), fmt::join(files, ", ")));
}

// The file that the loader would give the PyTorch that the Python package has named, if any.
std::optional<std::string> LibraryOfPyTorch(GpuVendor vendor) {
  const Variables environment = ReadEnvironment();
  const fs::path torch = TextIn(environment, kPyTorchVariable);
  // A preloaded copy outranks PyTorch's own in the job too.
  if (torch.empty() || absl::StrContains(TextIn(environment, "LD_PRELOAD"),
                                         fs::path(LibrarySoname(vendor)).stem().string())) {
    return std::nullopt;
  }
  const ElfFile user(torch / "lib" /
                     (vendor == GpuVendor::kAmd ? "libtorch_hip.so" : "libtorch_cuda.so"));
  for (const fs::path& folder : user.LibraryFolders(FoldersIn(environment, "LD_LIBRARY_PATH"))) {
    const std::vector<fs::path> files = LibrariesIn(folder, LibrarySoname(vendor));
    if (!files.empty()) return files.front().string();
  }
  return std::nullopt;
}

}  // namespace

std::string_view LibraryName(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "RCCL" : "NCCL";
}

std::string LibrarySoname(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "librccl.so.1" : "libnccl.so.2";
}

std::string ConfFileName(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "rccl.conf" : "nccl.conf";
}

std::vector<std::string> PluginStems(std::string_view kind, GpuVendor vendor) {
  const std::string of_nccl = fmt::format("libnccl-{}", kind);
  const std::string of_rccl = fmt::format("librccl-{}", kind);
  if (vendor == GpuVendor::kNvidia) return {of_nccl};
  // RCCL 2.21 has its own name for a tuner, and 2.27 has NCCL's.
  if (kind == "tuner") return {of_nccl, of_rccl};
  return {of_rccl};
}

absl::StatusOr<std::string> ResolveLibrary(const std::string& given, GpuVendor vendor) {
  if (given.empty()) return LibraryOfPyTorch(vendor).value_or(LibrarySoname(vendor));
  std::error_code error;
  // Links stay: an environment's interpreter is a link to one outside it.
  const fs::path path = fs::absolute(given, error);
  if (!fs::exists(path, error)) {
    const bool is_soname =
        given.find('/') == std::string::npos && given.find(".so") != std::string::npos;
    if (is_soname) return given;
    return InputError(
        "--library {} does not load ({}); give the path of a {}, a prefix or a Python environment",
        Printable(given), error ? error.message() : "no such file or folder",
        LibrarySoname(vendor));
  }
  if (fs::is_directory(path, error)) return Search(given, path, "python", vendor);
  const std::string name = path.filename().string();
  if (!name.starts_with("python")) return path.string();
  // python3.11 sees only lib/python3.11.
  const bool has_version = name.find('.') != std::string::npos;
  return Search(given, path.lexically_normal().parent_path().parent_path(),
                has_version ? name : "python", vendor);
}

}  // namespace commreplay
