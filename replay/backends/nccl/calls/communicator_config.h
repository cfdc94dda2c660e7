#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATOR_CONFIG_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATOR_CONFIG_H_

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// The fields of ncclConfig_t that are set for one communicator.
class CommunicatorConfig {
 public:
  // A setting for `group` outranks one for all groups. Refuses what `nccl` would reject, change or
  // drop.
  static absl::StatusOr<CommunicatorConfig> For(std::string_view group,
                                                std::span<const CommunicatorSetting> settings,
                                                const NcclFeatures& nccl);

  bool empty() const { return values_.empty(); }
  // By field.
  const auto& values() const { return values_; }

  // An ncclConfig_t as `release` defines it, whatever the build's header. It points into this.
  std::vector<std::byte> Layout(NcclRelease release) const;

 private:
  std::map<std::string_view, std::variant<int, std::string>> values_;
};

// Checks all settings, and that each names one of the job's `groups` or none.
absl::Status CheckCommunicatorSettings(std::span<const CommunicatorSetting> settings,
                                       const std::set<std::string>& groups,
                                       const NcclFeatures& nccl);

// For after NCCL has started, when its nccl.conf files are in the environment too.
void NoteOverriddenSettings(std::span<const CommunicatorSetting> settings, Notes& notes);

// Notes a CTAPolicy that lacks the registered buffers on which it works.
void NoteIdlePolicy(const GpuOptions& options, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_COMMUNICATOR_CONFIG_H_
