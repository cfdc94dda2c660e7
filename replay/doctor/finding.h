#ifndef COMMREPLAY_REPLAY_DOCTOR_FINDING_H_
#define COMMREPLAY_REPLAY_DOCTOR_FINDING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "replay/backends/settings/finding.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// In the order of the report.
enum class Topic : uint8_t {
  kHosts,
  kDriver,
  kGpus,
  kNccl,
  kPlugins,
  kMpi,
  kNetwork,
  kSettings,
  kExchange
};

// A warning limits or may mislead a replay; a problem stops one.
enum class Health : uint8_t { kOk, kWarning, kProblem };

struct Finding {
  Topic topic = Topic::kHosts;
  Health health = Health::kOk;
  // It may have several lines. An error of the engine brings its remedy along in here.
  std::string text;
  std::string remedy;
  // Those of which it is true. Empty for all.
  std::vector<GlobalRank> ranks;
};

using Findings = std::vector<Finding>;

inline Finding ToFinding(const SettingFinding& found) {
  const bool stops = found.fatal;
  return {Topic::kSettings, stops ? Health::kProblem : Health::kWarning, found.message,
          found.remedy};
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_FINDING_H_
