// An NCCL tuner that follows the rules in NCCL_TUNER_CONFIG_FILE; see docs/tune.md.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "replay/backends/nccl/tuner_rules/set_rules.h"
#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "tools/tuner_plugin/nccl_abi.h"
#include "tools/tuner_plugin/rule_file.h"

namespace commreplay {
namespace {

constexpr const char* kName = "commreplay";

using Rules = std::vector<TunerRule>;

// It never changes, so threads need no lock.
struct Communicator {
  size_t ranks = 0;
  size_t nodes = 0;
  // Those of the file that are for its size.
  Rules rules;
};

// What a replay has put in the place of the file. Null in any other program.
std::atomic<const Rules*> rules_of_replay = nullptr;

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

bool IsFor(const TunerRule& rule, const Communicator& communicator) {
  return Admits(rule.nodes, communicator.nodes) && Admits(rule.ranks, communicator.ranks);
}

void TakeRules(const RuleFile& file, nccl_abi::Logger logger, Communicator& communicator) {
  for (const TunerRule& rule : file.rules) {
    if (IsFor(rule, communicator)) communicator.rules.push_back(rule);
  }
  const std::string line = file.summary + "; " + std::to_string(communicator.rules.size()) +
                           " for this communicator (nNodes " + std::to_string(communicator.nodes) +
                           ", nRanks " + std::to_string(communicator.ranks) + ")";
  Log(logger, nccl_abi::kInfoLevel, line.c_str());
}

template <bool kTellsRegistration>
int Init(size_t ranks, size_t nodes, nccl_abi::Logger logger, void** context) noexcept {
  try {
    auto communicator = std::make_unique<Communicator>(Communicator{ranks, nodes});
    if (rules_of_replay == nullptr)
      TakeRules(TheRuleFile(logger, kTellsRegistration), logger, *communicator);
    *context = communicator.release();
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
  const auto& communicator = *static_cast<const Communicator*>(context);
  const Rules* const of_replay = rules_of_replay;
  for (const TunerRule& rule : of_replay != nullptr ? *of_replay : communicator.rules) {
    const int algorithm = static_cast<int>(rule.algorithm);
    const int protocol = static_cast<int>(rule.protocol);
    if (!Matches(rule, call) || !IsFor(rule, communicator)) continue;
    if (algorithm >= algorithms || protocol >= protocols) continue;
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
  delete static_cast<Communicator*>(context);
  return nccl_abi::kSuccess;
}

}  // namespace

// Releases that know v5 and v6 take v4 too, and rules need nothing that those add. v2 hides which
// algorithms and protocols are unusable.
// NOLINTBEGIN(readability-identifier-naming): they are looked up by these names.
extern "C" const nccl_abi::TunerV3 ncclTunerPlugin_v3 = {kName, Init<false>, GetCollInfoV3,
                                                         Destroy};
extern "C" const nccl_abi::TunerV4 ncclTunerPlugin_v4 = {kName, Init<true>, GetCollInfoV4, Destroy};

extern "C" bool commreplayTunerSetRules(const char* text) {
  TunerFile parsed = ParseTunerRules(text);
  if (!parsed.faults.empty()) return false;
  delete rules_of_replay.exchange(new Rules(std::move(parsed.rules)));
  return true;
}
static_assert(std::is_same_v<decltype(&commreplayTunerSetRules), SetTunerRules>);
// NOLINTEND(readability-identifier-naming)

}  // namespace commreplay
