#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONTEXT_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONTEXT_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "replay/backends/gpu_options.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "trace_schema/model/kind.h"

namespace commreplay {

// What NCCL's settings are judged against. A check that needs something absent is left out.
struct NcclContext {
  // Without it the rules are those of kNewestKnownNccl, and none that varies makes an error.
  std::optional<NcclRelease> release;
  // What the library will be asked to do in groups of two or more.
  std::optional<std::set<Kind>> kinds;
  GpuOptions gpu;
  std::optional<int> host_count;
  // The variables that the library's file mentions; see nccl_installation.h.
  std::set<std::string> names_in_library;
  // The rank's environment once the library has started, with what its plugins have set.
  std::map<std::string, std::string> after_start;
  // Whether the library would find a shared object of that name or path.
  std::function<bool(const std::string&)> finds_plugin;

  NcclRelease rules() const { return release.value_or(kNewestKnownNccl); }
  // Whether the library is one that the rules were checked against.
  bool rules_are_exact() const {
    return release && *release <= kNewestKnownNccl && gpu.vendor == GpuVendor::kNvidia;
  }
  // For messages: "NCCL 2.28.9".
  std::string library() const {
    return (gpu.vendor == GpuVendor::kAmd ? "RCCL" : "NCCL") +
           (release ? " " + release->Text() : "");
  }
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_SETTINGS_NCCL_CONTEXT_H_
