#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_TRAITS_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_TRAITS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "replay/backends/gpu_options.h"
#include "trace_schema/model/fabric.h"

namespace commreplay {

// A new back end adds an enumerator here, and a case to registry/registry.cc.
enum class BackendChoice : uint8_t { kAuto, kNccl, kRccl, kMpi };

// What the rest of the program may know of a back end.
struct BackendTraits {
  BackendChoice choice = BackendChoice::kAuto;
  // For --backend and results: "nccl".
  std::string_view name;
  // For people: "NCCL".
  std::string_view title;
  // Where its calls run. That decides how their transfer time is defined.
  Fabric fabric = Fabric::kHost;
  GpuVendor vendor = GpuVendor::kNvidia;
  // The library's own version has its name in it, as "Open MPI v4.1.4" has.
  bool version_has_title = false;
  // How the names of the variables that steer it start. Results record those.
  std::span<const std::string_view> variable_prefixes;
  // One among them that a launcher sets for each run, and that would make any two results differ.
  std::string_view launcher_variable;
  // The name of the file of settings that comes with the library. A summary leaves those out.
  std::string_view installed_settings_file;

  bool on_gpus() const { return fabric == Fabric::kDevice; }
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_TRAITS_H_
