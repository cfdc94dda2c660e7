#include "tests/mocks/nccl/tuning.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <limits>
#include <optional>
#include <sstream>

#include "tests/mocks/nccl/costs.h"
#include "tests/mocks/nccl/log.h"
#include "tests/mocks/nccl/settings.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstStrictSettings = 22403;
constexpr int kFirstCostModel = 23102;
constexpr size_t kBytesForAChannel = 16 << 10;

// By NCCL's numbers, and in the order of Function.
enum Algorithm : uint8_t { kTree, kRing, kNvls = 4 };
enum Protocol : uint8_t { kLl, kLl128, kSimple };
constexpr std::array<const char*, 5> kAlgorithms = {"TREE", "RING", "", "", "NVLS"};
constexpr std::array<const char*, 3> kProtocols = {"LL", "LL128", "SIMPLE"};
constexpr std::array<const char*, 5> kCollectives = {"AllReduce", "ReduceScatter", "Reduce",
                                                     "AllGather", "Broadcast"};
constexpr std::array<int, 5> kCollectiveNumbers = {4, 3, 1, 2, 0};

struct Choice {
  Algorithm algorithm;
  Protocol protocol;
  size_t channels;
};

bool Lists(const std::string& list, const char* word) {
  const bool inverted = list.starts_with('^');
  std::istringstream words(list.substr(inverted ? 1 : 0));
  for (std::string each; std::getline(words, each, ',');) {
    if (strcasecmp(each.c_str(), word) == 0) return !inverted;
  }
  return inverted;
}

// The last list for `collective` in a setting that reads like "ring;allreduce:tree".
std::optional<std::string> ListFor(const std::string& setting, const char* collective) {
  std::optional<std::string> list;
  std::istringstream entries(setting);
  for (std::string entry; std::getline(entries, entry, ';');) {
    const size_t colon = Release() >= kFirstStrictSettings ? entry.find(':') : std::string::npos;
    if (colon == std::string::npos) {
      list = entry;
    } else if (Lists(entry.substr(0, colon), collective)) {
      list = entry.substr(colon + 1);
    }
  }
  return list;
}

bool Allows(const std::string& setting, const char* collective, const char* word) {
  const std::optional<std::string> list = ListFor(setting, collective);
  return !list || Lists(*list, word);
}

std::string KernelSetting() {
  const char* setting = std::getenv("NCCL_SYM_KERNEL");
  return setting != nullptr && Release() >= kFirstCostModel ? setting : "";
}

// As in ncclTuningCostModelInit: NCCL_ALGO or NCCL_SYM_KERNEL clears the tables of algorithms and
// of kernels, which count for a collective once any list has forced it by naming a word.
bool StartsFromNothing(const Tuning& tuning, const char* collective) {
  const std::string kernels = KernelSetting();
  if (Release() < kFirstCostModel || (tuning.algorithms.empty() && kernels.empty())) return false;
  return std::ranges::any_of(std::array{tuning.algorithms, tuning.protocols, kernels},
                             [&](const std::string& setting) {
                               return ListFor(setting, collective).value_or("^") != "^";
                             });
}

bool AllowsAlgorithm(const Tuning& tuning, const char* collective, Algorithm algorithm) {
  const std::optional<std::string> list = ListFor(tuning.algorithms, collective);
  return list ? Lists(*list, kAlgorithms[algorithm]) : !StartsFromNothing(tuning, collective);
}

// The one symmetric kernel that the mock has for a collective.
std::string KernelOf(const std::string& collective) {
  return collective + (collective == "AllReduce" ? "_AGxLL_R" : "_LL");
}

bool AllowsKernel(const Tuning& tuning, const char* collective) {
  const std::optional<std::string> list = ListFor(KernelSetting(), collective);
  return list ? Lists(*list, KernelOf(collective).c_str()) : !StartsFromNothing(tuning, collective);
}

std::optional<Algorithm> ChooseAlgorithm(const char* collective, bool has_tree, size_t bytes,
                                         const Tuning& tuning) {
  const bool ring = AllowsAlgorithm(tuning, collective, kRing);
  const bool tree = has_tree && AllowsAlgorithm(tuning, collective, kTree);
  if (tree && (!ring || bytes < (64 << 10))) return kTree;
  if (ring || Release() < kFirstStrictSettings) return kRing;
  return std::nullopt;
}

std::optional<Protocol> ChooseProtocol(const char* collective, size_t bytes,
                                       const std::string& setting) {
  const Protocol large = bytes < (1 << 20) ? kLl128 : kSimple;
  for (const Protocol protocol : {bytes < (64 << 10) ? kLl : large, kSimple, kLl128, kLl}) {
    if (Allows(setting, collective, kProtocols[protocol])) return protocol;
  }
  return std::nullopt;
}

// The tuner sees the mock's own choice as the cheapest, and what the settings forbid as unusable.
Choice ConsultTuner(const Operation& operation, size_t bytes, bool registered, const Tuning& tuning,
                    Choice choice) {
  const auto function = static_cast<size_t>(operation.function);
  Tuner::Costs costs;
  costs.fill(nccl_abi::kUnusable);
  const auto cost = [&](Algorithm algorithm, Protocol protocol) -> float& {
    return costs.at((algorithm * Tuner::kProtocols) + protocol);
  };
  for (const Algorithm algorithm : {kTree, kRing}) {
    if (algorithm == kTree && operation.function != Function::kAllReduce) continue;
    for (const Protocol protocol : {kLl, kLl128, kSimple}) {
      if (AllowsAlgorithm(tuning, kCollectives.at(function), algorithm) &&
          Allows(tuning.protocols, kCollectives.at(function), kProtocols[protocol])) {
        cost(algorithm, protocol) =
            algorithm == choice.algorithm && protocol == choice.protocol ? 1 : 2;
      }
    }
  }
  if (Setting(kNvlsVariable, 0) != 0 && tuning.nodes == 1 && !operation.IsRooted() &&
      operation.reduction == Reduction::kSum &&
      AllowsAlgorithm(tuning, kCollectives.at(function), kNvls)) {
    cost(kNvls, kSimple) = 2;
  }
  const bool captured = Device::Get().CaptureOf(operation.stream) != 0;
  const int channels =
      tuning.tuner->Consult(kCollectiveNumbers.at(function), bytes, registered || captured, costs);
  if (channels != 0) choice.channels = std::clamp(channels, 1, tuning.most_channels);
  float least = std::numeric_limits<float>::max();
  for (const Algorithm algorithm : {kTree, kRing, kNvls}) {
    for (const Protocol protocol : {kLl, kLl128, kSimple}) {
      if (cost(algorithm, protocol) < 0 || cost(algorithm, protocol) >= least) continue;
      least = cost(algorithm, protocol);
      choice = {algorithm, protocol, choice.channels};
    }
  }
  return choice;
}

void LogChoice(const std::string& line) {
  static std::atomic<int64_t> logged = 0;
  if (LogInfo("TUNING", line) && ++logged > Setting(kMostChoicesVariable, INT_MAX)) {
    Violation("more choices are logged than {} allows", kMostChoicesVariable);
  }
}

void WarnOfNoWay(const char* collective) {
  LogWarning(
      fmt::format("{} algorithm/protocol{} available for function {} with datatype ncclInt8.",
                  Release() >= 23003 ? "No" : "Error : no",
                  Release() >= kFirstCostModel ? " nor symKernelId" : "", collective));
}

}  // namespace

bool Choose(Operation& operation, const Tuning& tuning, Placement placement) {
  if (operation.IsTransfer() || operation.IsMadeOfTransfers()) return true;
  if (operation.size == 1 || operation.count == 0) return true;
  const char* collective = kCollectives.at(static_cast<size_t>(operation.function));
  const size_t share = operation.ShareBytes();
  const size_t bytes =
      share * (operation.SplitsInput() || operation.JoinsOutput() ? operation.size : 1);
  const size_t channels = std::clamp<size_t>(bytes / kBytesForAChannel, 1, tuning.most_channels);
  const bool logs = operation.rank == 0 && Release() >= 22003;
  const bool symmetric = placement.in_window && Setting("NCCL_WIN_ENABLE", 1) != 0 &&
                         !operation.IsRooted() && AllowsKernel(tuning, collective);
  const std::optional<Algorithm> algorithm =
      ChooseAlgorithm(collective, operation.function == Function::kAllReduce, bytes, tuning);
  const std::optional<Protocol> protocol = ChooseProtocol(collective, bytes, tuning.protocols);
  const auto facts = [&](const char* algorithm_word, const char* protocol_word, size_t used) {
    return CallFacts{{"collective", collective},       {"nodes", std::to_string(tuning.nodes)},
                     {"bytes", std::to_string(bytes)}, {"algorithm", algorithm_word},
                     {"protocol", protocol_word},      {"channels", std::to_string(used)}};
  };
  if (symmetric) {
    operation.cost = PlantedCost(facts("SYMMETRIC", "", channels));
    if (!logs) return true;
    LogChoice(fmt::format("{} [Symmetric]: {} Bytes -> Kernel {} nchannels {} nthreads 512",
                          collective, share, KernelOf(collective), channels));
    return true;
  }
  if (!algorithm || !protocol) {
    WarnOfNoWay(collective);
    return false;
  }
  Choice choice = {*algorithm, *protocol, channels};
  if (tuning.tuner != nullptr) {
    choice = ConsultTuner(operation, bytes, placement.registered, tuning, choice);
  }
  operation.choice = fmt::format(" by {} {} on {} channels", kAlgorithms[choice.algorithm],
                                 kProtocols[choice.protocol], choice.channels);
  operation.cost = PlantedCost(
      facts(kAlgorithms[choice.algorithm], kProtocols[choice.protocol], choice.channels));
  if (!logs) return true;
  if (Release() >= kFirstStrictSettings) {
    const std::string cluster = fmt::format(" cgaClusterSize {}", tuning.cga_cluster_size);
    LogChoice(fmt::format("{}: {} Bytes -> Algo {} proto {} channel{{Lo..Hi}}={{0..{}}}{}",
                          collective, share, kAlgorithms[choice.algorithm],
                          kProtocols[choice.protocol], choice.channels - 1,
                          Release() >= kFirstCostModel ? cluster : ""));
  } else {
    LogChoice(fmt::format("{}{} Bytes -> Algo {} proto {} time 7.800000",
                          Release() >= 22304 ? std::string(collective) + ": " : "", bytes,
                          static_cast<int>(choice.algorithm), static_cast<int>(choice.protocol)));
  }
  return true;
}

}  // namespace commreplay::mocks
