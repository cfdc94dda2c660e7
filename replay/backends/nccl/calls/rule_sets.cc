#include "replay/backends/nccl/calls/rule_sets.h"

#include <cstdlib>
#include <utility>

#include "replay/os/shared_library.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::StatusOr<RuleSets> RuleSets::Open(std::vector<std::string> sets) {
  const char* const path = std::getenv("NCCL_TUNER_PLUGIN");
  if (path == nullptr) return RunError("sets of rules need the plugin in NCCL_TUNER_PLUGIN");
  // NCCL would go on without it, and then choose differently from the ranks that have it.
  const absl::StatusOr<SharedLibrary> plugin = SharedLibrary::Open(path);
  if (!plugin.ok()) {
    return RunError("the tuner plugin does not load: {}; every host needs it at that path",
                    Message(plugin.status()));
  }
  RuleSets opened;
  opened.sets_ = std::move(sets);
  opened.set_rules_ = plugin->Find<SetTunerRules>(kSetTunerRulesSymbol);
  if (opened.set_rules_ == nullptr) {
    return RunError("{} is not the tuner plugin of this release of commreplay", Printable(path));
  }
  CR_RETURN_IF_ERROR(opened.Use(0));
  return opened;
}

absl::Status RuleSets::Use(int32_t set) const {
  if (set_rules_(sets_[set].c_str())) return absl::OkStatus();
  return RunError("the tuner plugin refused set {} of its rules", set);
}

}  // namespace commreplay
