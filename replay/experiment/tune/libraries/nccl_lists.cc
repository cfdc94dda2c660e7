#include "replay/experiment/tune/libraries/nccl_lists.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/algorithm/container.h"
#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "replay/os/environment.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kAlgo = "NCCL_ALGO";
constexpr const char* kProto = "NCCL_PROTO";
constexpr const char* kKernel = "NCCL_SYM_KERNEL";

constexpr std::array kCollectives = {Kind::kAllReduce, Kind::kAllGather, Kind::kReduceScatter,
                                     Kind::kBroadcast, Kind::kReduce};

// Before this only an all-reduce can lack an algorithm. From here to 2.23, a call that has none
// falls back on Ring.
constexpr NcclRelease kRingFallback{2, 19, 1};
// Before this the fall-back may use any protocol, against NCCL_PROTO and NCCL's check for LL128.
constexpr NcclRelease kCheckedFallback{2, 22, 3};

std::string_view NameOf(Kind kind) { return NcclCollectiveName(kind).value_or(""); }

VariableMap Over(const VariableMap& base, VariableMap point) {
  point.insert(base.begin(), base.end());
  return point;
}

// A variable that takes away an algorithm that the site's list may rely on.
bool CanStrand(const VariableMap& point) {
  return std::ranges::any_of(point, [](const auto& variable) {
    const std::string& name = variable.first;
    return IsNcclList(name) || name == "NCCL_NVLS_ENABLE" || name == "NCCL_PAT_ENABLE" ||
           name == "NCCL_COLLNET_ENABLE";
  });
}

bool IsWellFormed(const NcclSelection& list) {
  return list.unknown_words.empty() && list.unknown_collectives.empty() && !list.lacks_prefix;
}

// What the three variables leave each collective.
class Lists {
 public:
  Lists(const NcclContext& context, const VariableMap& variables)
      : release_(context.rules()),
        algorithms_(Read(variables, kAlgo, NcclAlgorithms(release_))),
        protocols_(Read(variables, kProto, NcclProtocols())) {
    const bool clears = !TextIn(variables, kAlgo).empty() || !TextIn(variables, kKernel).empty();
    // A release that is not yet known is not assumed to; the first launch will tell.
    if (!clears || context.release < kExclusiveSelection) return;
    mentioned_ = Read(variables, kKernel, NcclSymmetricKernels()).mentioned;
    mentioned_.insert(protocols_.mentioned.begin(), protocols_.mentioned.end());
  }

  bool well_formed() const { return IsWellFormed(algorithms_) && IsWellFormed(protocols_); }
  const Words& Protocols(Kind kind) const { return protocols_.allowed.at(NameOf(kind)); }

  // Those of NCCL_ALGO that `kind` has. All of them if it has no list.
  Words Algorithms(Kind kind) const {
    Words usable = NcclAlgorithms(kind, release_);
    const Words& allowed = algorithms_.allowed.at(NameOf(kind));
    std::erase_if(usable,
                  [&](const std::string& word) { return !absl::c_linear_search(allowed, word); });
    return usable;
  }

  // From 2.31, a collective that another list mentions has only the algorithms named for it.
  bool NeedsNaming(Kind kind) const { return mentioned_.contains(NameOf(kind)); }

  bool IsStranded(Kind kind) const {
    if (release_ < kRingFallback && kind != Kind::kAllReduce) return false;
    if (release_ >= kCheckedFallback && release_ < kStrictSelection) return false;
    if (NeedsNaming(kind) && !algorithms_.chosen.contains(NameOf(kind))) return true;
    return !HasGeneralAlgorithm(kind, Algorithms(kind));
  }

  Words Stranded() const {
    Words names;
    for (const Kind kind : kCollectives) {
      if (IsStranded(kind)) names.emplace_back(Name(kind));
    }
    return names;
  }

 private:
  NcclSelection Read(const VariableMap& variables, const char* name, const Words& words) const {
    const bool is_set = variables.contains(name);
    return ParseNcclSelection(TextIn(variables, name), words, is_set ? release_ : kStrictSelection);
  }

  NcclRelease release_;
  NcclSelection algorithms_;
  NcclSelection protocols_;
  std::set<std::string_view> mentioned_;
};

std::string WhyUnsafe(const NcclContext& context, const Words& stranded) {
  const NcclRelease release = context.rules();
  if (release >= kRingFallback && release < kCheckedFallback) {
    return fmt::format(
        "{} would run some calls of {} on Ring with any protocol, even one that is unsafe here",
        context.library(), fmt::join(stranded, ", "));
  }
  return fmt::format("some types, reduce ops or groups of {} would have no algorithm in the job",
                     fmt::join(stranded, ", "));
}

// An NCCL_ALGO that is `wanted` wherever that is safe. A collective for which it has no algorithm
// is left as it was `before`, and one with only special algorithms gains Ring.
std::string SafeAlgorithms(const Lists& wanted, const Lists& before, NcclRelease release) {
  Words entries;
  Words of_others;
  for (const Kind kind : kCollectives) {
    Words list = wanted.Algorithms(kind);
    if (list.empty()) list = before.Algorithms(kind);
    if (!HasGeneralAlgorithm(kind, list)) list.insert(list.begin(), "Ring");
    if (list != NcclAlgorithms(kind, release)) {
      entries.push_back(fmt::format("{}:{}", NameOf(kind), fmt::join(list, ",")));
    } else {
      std::ranges::copy_if(list, std::back_inserter(of_others), [&](const std::string& word) {
        return !absl::c_linear_search(of_others, word);
      });
    }
  }
  const auto needs_naming = [&](Kind kind) { return wanted.NeedsNaming(kind); };
  if (entries.empty() || std::ranges::any_of(kCollectives, needs_naming)) {
    entries.insert(entries.begin(), fmt::format("{}", fmt::join(of_others, ",")));
  }
  return fmt::format("{}", fmt::join(entries, ";"));
}

// Puts a value such as "allreduce:LL" behind the one that it would replace.
bool KeepForOthers(const char* name, const VariableMap& base, VariableMap& point) {
  const std::string before = TextIn(base, name);
  const std::string value = TextIn(point, name);
  const bool starts_with_prefix = value.find(':') < value.find(';');
  if (before.empty() || !starts_with_prefix) return false;
  // It loses nothing if it names every collective that has a list.
  const auto named = ParseNcclSelection(value, {}, kStrictSelection).chosen;
  const auto had_list = ParseNcclSelection(before, {}, kStrictSelection).chosen;
  if (std::ranges::all_of(had_list, [&](const auto& each) { return named.contains(each.first); })) {
    return false;
  }
  point[name] = before + ";" + value;
  return true;
}

}  // namespace

bool IsNcclList(std::string_view name) {
  return name == kAlgo || name == kProto || name == kKernel;
}

std::optional<SettingFinding> FindStrandedCalls(const NcclContext& context, const VariableMap& base,
                                                const VariableMap& point) {
  if (!CanStrand(point)) return std::nullopt;
  const VariableMap variables = Over(base, point);
  const Lists lists(context, variables);
  for (const Kind kind : kCollectives) {
    if (!lists.Protocols(kind).empty()) continue;
    return SettingFinding{.message = fmt::format("{} would have no protocol", Name(kind)),
                          .remedy = "allow Simple or LL for every collective"};
  }
  const Words stranded = lists.Stranded();
  if (stranded.empty()) return std::nullopt;
  Words with_ring = lists.Algorithms(Kind::kAllReduce);
  if (!absl::c_linear_search(with_ring, "Ring")) with_ring.insert(with_ring.begin(), "Ring");
  return SettingFinding{.message = WhyUnsafe(context, stranded),
                        .remedy = fmt::format("give NCCL_ALGO={}", fmt::join(with_ring, ","))};
}

std::optional<SettingFinding> FindWidenedProtocols(const NcclContext& context,
                                                   const VariableMap& base,
                                                   const VariableMap& point) {
  if (!base.contains(kProto)) return std::nullopt;
  const Lists before(context, base);
  const Lists after(context, Over(base, point));
  const auto widened = [&](const std::string& what, std::string remedy) {
    return SettingFinding{
        .message = Printable(fmt::format("it allows {}, which NCCL_PROTO={} of the site or of a "
                                         "network plugin excludes, perhaps as unsafe here",
                                         what, base.at(kProto))),
        .remedy = std::move(remedy)};
  };
  // Sends never look at NCCL_PROTO. Over the network, they use LL only if it has buffers.
  const bool sends_use_ll =
      ReadNcclInteger(TextIn(point, "NCCL_ALLOC_P2P_NET_LL_BUFFERS")).value_or(0) != 0;
  for (const Kind kind : kCollectives) {
    const Words& allowed = before.Protocols(kind);
    for (const std::string& protocol : after.Protocols(kind)) {
      if (absl::c_linear_search(allowed, protocol)) continue;
      return widened(fmt::format("{} for {}", protocol, Name(kind)),
                     fmt::format("choose from {}", fmt::join(allowed, ", ")));
    }
    if (sends_use_ll && !absl::c_linear_search(allowed, "LL")) {
      return widened("LL for sends", "leave out NCCL_ALLOC_P2P_NET_LL_BUFFERS");
    }
  }
  return std::nullopt;
}

std::string AmendNcclLists(const NcclContext& context, const VariableMap& base,
                           VariableMap& point) {
  if (!SelectsByCollective(context.rules(), context.gpu.vendor) || !CanStrand(point) ||
      !Lists(context, Over(base, point)).well_formed()) {
    return "";
  }
  const VariableMap given = point;
  Words reasons;
  for (const char* name : {kAlgo, kProto}) {
    if (KeepForOthers(name, base, point)) {
      reasons.push_back(fmt::format("it would undo {}={}", name, base.at(name)));
    }
  }
  const Lists wanted(context, Over(base, point));
  if (const Words stranded = wanted.Stranded(); !stranded.empty()) {
    reasons.push_back(WhyUnsafe(context, stranded));
    point[kAlgo] = SafeAlgorithms(wanted, Lists(context, base), context.rules());
  }
  Level changed;
  std::ranges::set_difference(point, given,
                              std::inserter(changed.variables, changed.variables.end()));
  if (changed.variables.empty()) return "";
  return Printable(fmt::format("{}; it is tried with {} instead", fmt::join(reasons, ", and "),
                               Describe(changed)));
}

}  // namespace commreplay
