#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_TUNER_RULES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_TUNER_RULES_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The rule file of NCCL_TUNER_CONFIG_FILE, in the CSV of NVIDIA's example tuner. The tuner plugin
// takes this code into training jobs, so it uses the standard library only.

namespace commreplay {

// In a rank whose host may lack that file, this variable names a copy, which the plugin prefers.
inline constexpr char kTunerRulesCopyVariable[] = "COMMREPLAY_TUNER_RULES_COPY";

// The values are NCCL's own.
enum class TunerCollective { kBroadcast, kReduce, kAllGather, kReduceScatter, kAllReduce };
enum class TunerAlgorithm { kTree, kRing, kCollnetDirect, kCollnetChain, kNvls, kNvlsTree, kPat };
enum class TunerProtocol { kLl, kLl128, kSimple };

// In any case, with or without underscores: the file's "nvls_tree" and NCCL_ALGO's "NVLSTree".
std::optional<TunerCollective> ParseTunerCollective(std::string_view word);
std::optional<TunerAlgorithm> ParseTunerAlgorithm(std::string_view word);
std::optional<TunerProtocol> ParseTunerProtocol(std::string_view word);

inline constexpr uint64_t kNoByteLimit = std::numeric_limits<uint64_t>::max();

// The first rule that matches a call, and whose algorithm and protocol NCCL can use, decides it.
struct TunerRule {
  TunerCollective collective = TunerCollective::kAllReduce;
  // Inclusive. The size is that of the larger buffer: all ranks' parts together for an all-gather
  // or a reduce-scatter.
  uint64_t min_bytes = 0;
  uint64_t max_bytes = kNoByteLimit;
  TunerAlgorithm algorithm = TunerAlgorithm::kRing;
  TunerProtocol protocol = TunerProtocol::kSimple;
  // Absent: NCCL chooses.
  std::optional<int> channels;
  // Absent: any. Nodes and ranks are those of the communicator, not of the job.
  std::optional<int> nodes;
  std::optional<int> ranks;
  std::optional<int> pipelined_operations;
  std::optional<bool> registered;

  bool operator==(const TunerRule&) const = default;
};

struct TunerFileFault {
  int line = 0;
  // Printable ASCII.
  std::string message;
};

struct TunerFile {
  // Empty if there is a fault: without the damaged line, a later rule would take over its calls.
  std::vector<TunerRule> rules;
  // The first few.
  std::vector<TunerFileFault> faults;
};

TunerFile ParseTunerRules(std::string_view text);

// One line, without its end.
std::string FormatTunerRule(const TunerRule& rule);

// A whole file: a comment that names the columns, and a line for each rule.
std::string FormatTunerRules(std::span<const TunerRule> rules);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_TUNER_RULES_H_
