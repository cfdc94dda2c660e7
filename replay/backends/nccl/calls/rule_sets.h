#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_RULE_SETS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_RULE_SETS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/nccl/tuner_rules/set_rules.h"

namespace commreplay {

// The sets of rules between which the tuner plugin is switched. Most runs have none.
class RuleSets {
 public:
  // Finds the plugin in NCCL_TUNER_PLUGIN, where NCCL will, and gives it the first set, which must
  // exist.
  static absl::StatusOr<RuleSets> Open(std::vector<std::string> sets);

  int32_t size() const { return static_cast<int32_t>(sets_.size()); }
  absl::Status Use(int32_t set) const;

 private:
  std::vector<std::string> sets_;
  SetTunerRules set_rules_ = nullptr;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_RULE_SETS_H_
