#ifndef COMMREPLAY_TOOLS_TUNER_PLUGIN_RULE_FILE_H_
#define COMMREPLAY_TOOLS_TUNER_PLUGIN_RULE_FILE_H_

#include <string>
#include <vector>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"

namespace commreplay {

struct RuleFile {
  // Empty if the file is absent or damaged.
  std::vector<TunerRule> rules;
  std::vector<std::string> warnings;
  // "3 rules from PATH, fingerprint 89abcdef". Ranks with equal rules have equal fingerprints.
  std::string summary;
};

// Reads the file that NCCL_TUNER_CONFIG_FILE names.
RuleFile ReadRuleFile();

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_TUNER_PLUGIN_RULE_FILE_H_
