// An NCCL tuner that follows the rules in NCCL_TUNER_CONFIG_FILE; see docs/tune.md.

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "tools/tuner_plugin/nccl_abi.h"
#include "tools/tuner_plugin/rule_file.h"

namespace commreplay {
namespace {

constexpr const char* kName = "commreplay";

// A communicator's context: the rules for its size. It never changes, so threads need no lock.
using Rules = std::vector<TunerRule>;

void Log(nccl_abi::Logger logger, int level, const char* text) {
  if (logger == nullptr) return;
  const unsigned long subsystems = level == nccl_abi::kWarnLevel
                                       ? nccl_abi::kAllSubsystems
                                       : nccl_abi::kInitSubsystem | nccl_abi::kTuningSubsystem;
  logger(level, subsystems, "tuner_plugin", __LINE__, "TUNER/%s: %s", kName, text);
}

// Read once: if the file is replaced during a job, ranks must not come to differ.
const RuleFile& TheRuleFile(nccl_abi::Logger logger, bool tells_registration) {
  // Never freed, since a thread may create a communicator while the process exits.
  static const RuleFile* const file = [&] {
    auto read = std::make_unique<RuleFile>(ReadRuleFile());
    const auto needs_registration = [](const TunerRule& rule) {
      return rule.registered.has_value();
    };
    if (!tells_registration && std::ranges::any_of(read->rules, needs_registration)) {
      read->warnings.emplace_back(
          "rules with a regBuff of 0 or 1 need NCCL 2.24 or later, and match nothing here");
    }
    for (const std::string& warning : read->warnings) {
      Log(logger, nccl_abi::kWarnLevel, warning.c_str());
    }
    return read.release();
  }();
  return *file;
}

bool Admits(std::optional<int> wanted, size_t count) {
  return !wanted || std::cmp_equal(*wanted, count);
}

template <bool kTellsRegistration>
int Init(size_t ranks, size_t nodes, nccl_abi::Logger logger, void** context) noexcept {
  try {
    const RuleFile& file = TheRuleFile(logger, kTellsRegistration);
    auto rules = std::make_unique<Rules>();
    for (const TunerRule& rule : file.rules) {
      if (Admits(rule.nodes, nodes) && Admits(rule.ranks, ranks)) rules->push_back(rule);
    }
    const std::string line = file.summary + "; " + std::to_string(rules->size()) +
                             " for this communicator (nNodes " + std::to_string(nodes) +
                             ", nRanks " + std::to_string(ranks) + ")";
    Log(logger, nccl_abi::kInfoLevel, line.c_str());
    *context = rules.release();
    return nccl_abi::kSuccess;
  } catch (const std::exception& error) {
    // To go on without rules would set this rank against the others.
    Log(logger, nccl_abi::kWarnLevel, error.what());
    *context = nullptr;
    return nccl_abi::kSystemError;
  }
}

struct Call {
  int collective = 0;
  size_t bytes = 0;
  int pipelined_operations = 0;
  // Absent where NCCL does not say.
  std::optional<bool> registered;
};

bool Matches(const TunerRule& rule, const Call& call) {
  return static_cast<int>(rule.collective) == call.collective && call.bytes >= rule.min_bytes &&
         call.bytes <= rule.max_bytes &&
         Admits(rule.pipelined_operations, call.pipelined_operations) &&
         (!rule.registered.has_value() || rule.registered == call.registered);
}

// Runs for every collective call, so it neither allocates nor logs.
int Decide(const void* context, const Call& call, float* costs, int algorithms, int protocols,
           int* channels) noexcept {
  if (context == nullptr) return nccl_abi::kSuccess;
  for (const TunerRule& rule : *static_cast<const Rules*>(context)) {
    const int algorithm = static_cast<int>(rule.algorithm);
    const int protocol = static_cast<int>(rule.protocol);
    if (!Matches(rule, call) || algorithm >= algorithms || protocol >= protocols) continue;
    float& cost = costs[(algorithm * protocols) + protocol];
    if (cost < 0) continue;
    cost = 0;
    if (rule.channels) *channels = *rule.channels;
    break;
  }
  return nccl_abi::kSuccess;
}

int GetCollInfoV3(void* context, int collective, size_t bytes, int pipelined_operations,
                  float* costs, int algorithms, int protocols, int* channels) noexcept {
  return Decide(context, {collective, bytes, pipelined_operations, std::nullopt}, costs, algorithms,
                protocols, channels);
}

int GetCollInfoV4(void* context, int collective, size_t bytes, int pipelined_operations,
                  float* costs, int algorithms, int protocols, int registered,
                  int* channels) noexcept {
  return Decide(context, {collective, bytes, pipelined_operations, registered != 0}, costs,
                algorithms, protocols, channels);
}

int Destroy(void* context) noexcept {
  delete static_cast<Rules*>(context);
  return nccl_abi::kSuccess;
}

}  // namespace

// Releases that know v5 and v6 take v4 too, and rules need nothing that those add. v2 hides which
// algorithms and protocols are unusable.
// NOLINTBEGIN(readability-identifier-naming): NCCL looks for these names.
extern "C" const nccl_abi::TunerV3 ncclTunerPlugin_v3 = {kName, Init<false>, GetCollInfoV3,
                                                         Destroy};
extern "C" const nccl_abi::TunerV4 ncclTunerPlugin_v4 = {kName, Init<true>, GetCollInfoV4, Destroy};
// NOLINTEND(readability-identifier-naming)

}  // namespace commreplay
