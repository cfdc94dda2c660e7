#include "replay/backends/nccl/settings/nccl_algorithms.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace commreplay {
namespace {

constexpr auto kCollectives = std::to_array<std::string_view>(
    {"allreduce", "allgather", "reducescatter", "broadcast", "reduce"});

constexpr NcclRelease kNever{99, 0, 0};
// Where CollNet became CollnetDirect and CollnetChain.
constexpr NcclRelease kTwoCollnets{2, 14, 3};

// The first release that has an algorithm for each collective.
struct Algorithm {
  std::string_view name;
  NcclRelease all_reduce;
  // And reduce-scatter.
  NcclRelease all_gather = kNever;
  NcclRelease rooted = kNever;
  NcclRelease dropped = kNever;
};

constexpr auto kAlgorithms = std::to_array<Algorithm>({
    {"Ring", {}, {}, {}},
    {"Tree", {}},
    {.name = "CollNet", .dropped = kTwoCollnets},
    {"CollnetDirect", kTwoCollnets, {2, 20, 3}},
    {"CollnetChain", kTwoCollnets},
    {"NVLS", {2, 17, 1}, {2, 19, 1}},
    {"NVLSTree", {2, 18, 1}},
    {"PAT", kNever, {2, 23, 4}},
});

NcclRelease Since(const Algorithm& algorithm, Kind kind) {
  const KindInfo& info = Info(kind);
  if (!NcclCollectiveName(kind)) return kNever;
  if (info.rooted()) return algorithm.rooted;
  return info.gathers() || info.scatters() ? algorithm.all_gather : algorithm.all_reduce;
}

// As strtok does.
std::vector<std::string> Tokens(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

// The `words` that a list such as "ring,tree" or "^nvls" leaves.
std::vector<std::string> ParseList(const std::string& list, const std::vector<std::string>& words,
                                   std::vector<std::string>& unknown) {
  const bool excludes = list.starts_with('^');
  const std::vector<std::string> named = Tokens(list.substr(excludes ? 1 : 0), ',');
  const auto among = [](const std::string& word, const std::vector<std::string>& all) {
    return std::ranges::any_of(
        all, [&](const std::string& other) { return absl::EqualsIgnoreCase(word, other); });
  };
  for (const std::string& word : named) {
    if (!among(word, words)) unknown.push_back(word);
  }
  std::vector<std::string> left = words;
  std::erase_if(left, [&](const std::string& word) { return among(word, named) == excludes; });
  return left;
}

// An empty `prefix` stands for all collectives.
void ApplyEntry(const std::string& prefix, const std::string& list,
                const std::vector<std::string>& words, NcclSelection& selection) {
  const std::vector<std::string> left = ParseList(list, words, selection.unknown_words);
  bool matched = false;
  for (const std::string_view collective : kCollectives) {
    if (!prefix.empty() && !absl::EqualsIgnoreCase(prefix, std::string(collective))) continue;
    selection.allowed[collective] = selection.chosen[collective] = left;
    if (list.find_first_not_of("^,") != std::string::npos) selection.mentioned.insert(collective);
    matched = true;
  }
  if (!matched) selection.unknown_collectives.push_back(prefix);
}

}  // namespace

std::optional<std::string_view> NcclCollectiveName(Kind kind) {
  switch (kind) {
    case Kind::kAllReduce:
    case Kind::kBarrier:
      return "allreduce";
    case Kind::kAllGather:
      return "allgather";
    case Kind::kReduceScatter:
      return "reducescatter";
    case Kind::kBroadcast:
      return "broadcast";
    case Kind::kReduce:
      return "reduce";
    case Kind::kAllToAll:
    case Kind::kGather:
    case Kind::kScatter:
    case Kind::kSend:
    case Kind::kRecv:
      break;
  }
  return std::nullopt;
}

std::vector<std::string> NcclAlgorithms(NcclRelease release) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : kAlgorithms) {
    const NcclRelease since = std::min(algorithm.all_reduce, algorithm.all_gather);
    if (since <= release && release < algorithm.dropped) names.emplace_back(algorithm.name);
  }
  return names;
}

std::vector<std::string> NcclAlgorithms(Kind kind, NcclRelease release) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (Since(algorithm, kind) <= release && release < algorithm.dropped) {
      names.emplace_back(algorithm.name);
    }
  }
  return names;
}

bool HasGeneralAlgorithm(Kind kind, const std::vector<std::string>& algorithms) {
  return std::ranges::any_of(algorithms, [&](const std::string& algorithm) {
    return algorithm == "Ring" || (algorithm == "Tree" && NcclCollectiveName(kind) == "allreduce");
  });
}

std::vector<std::string> NcclProtocols() { return {"LL", "LL128", "Simple"}; }

std::vector<std::string> NcclProtocols(std::string_view algorithm) {
  if (algorithm == "Ring" || algorithm == "Tree") return NcclProtocols();
  return {"Simple"};
}

std::vector<std::string> NcclSymmetricKernels() {
  const std::map<std::string, std::string> by_collective = {
      {"AllReduce_", "AGxLL_R AGxLLMC_R RSxTmaLD_AGxTmaST RSxLD_AGxST RSxLDMC_AGxSTMC"},
      {"AllGather_", "LL LLMC TmaST ST TmaSTMC STMC RailRing_LsaSTMC"},
      {"ReduceScatter_", "LL TmaLD LD LDMC RailA2A_LsaLD RailA2A_LsaLDMC"}};
  std::vector<std::string> names;
  for (const auto& [collective, kernels] : by_collective) {
    for (const std::string& kernel : Tokens(kernels, ' ')) names.push_back(collective + kernel);
  }
  return names;
}

NcclSelection ParseNcclSelection(const std::string& text, const std::vector<std::string>& words,
                                 NcclRelease release) {
  NcclSelection selection;
  for (const std::string_view collective : kCollectives) selection.allowed[collective] = words;
  if (release < kStrictSelection) {
    ApplyEntry("", text, words, selection);
    return selection;
  }
  bool first = !text.starts_with(';');
  for (const std::string& entry : Tokens(text, ';')) {
    const std::vector<std::string> parts = Tokens(entry, ':');
    if (parts.size() >= 2) {
      ApplyEntry(parts[0], parts[1], words, selection);
    } else if (first && !parts.empty()) {
      ApplyEntry("", parts[0], words, selection);
    } else {
      selection.lacks_prefix = true;
    }
    first = false;
  }
  return selection;
}

}  // namespace commreplay
