#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_LIBRARY_PATH_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_LIBRARY_PATH_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"

namespace commreplay {

// The folder of the torch package. The Python package sets it.
inline constexpr char kPyTorchVariable[] = "COMMREPLAY_PYTORCH";

// "NCCL" or "RCCL".
std::string_view LibraryName(GpuVendor vendor);
// "libnccl.so.2" or "librccl.so.1".
std::string LibrarySoname(GpuVendor vendor);
// "nccl.conf" or "rccl.conf", which is in /etc, and after a dot in the user's home.
std::string ConfFileName(GpuVendor vendor);
// How the file of a plugin may start, for a `kind` such as "net": "libnccl-net".
std::vector<std::string> PluginStems(std::string_view kind, GpuVendor vendor);

// What to hand the loader for `given`: a file, a prefix, or a Python environment (its folder, its
// interpreter or its site-packages). Gives an absolute path, or a bare name for the loader to
// search for; an empty `given` gives PyTorch's, or else the soname. Nothing is run or loaded.
absl::StatusOr<std::string> ResolveLibrary(const std::string& given, GpuVendor vendor);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_LIBRARY_PATH_H_
