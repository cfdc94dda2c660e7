#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/experiment/tune/libraries/target.h"
#include "replay/os/environment.h"

namespace commreplay {
namespace {

constexpr int64_t kKiB = 1024;

// From here on NCCL_IB_SPLIT_DATA_ON_QPS is off by default.
constexpr NcclRelease kUnsplitData{2, 20, 3};

Factor Numbers(const std::string& name, std::initializer_list<int64_t> values) {
  Factor factor = {.name = name};
  for (const int64_t value : values) factor.levels.push_back({{{name, std::to_string(value)}}});
  return factor;
}

Factor Choices(std::string factor_name, const std::string& name,
               const std::vector<std::string>& words) {
  Factor factor = {.name = std::move(factor_name)};
  for (const std::string& word : words) factor.levels.push_back({{{name, word}}});
  return factor;
}

Factor Joined(std::string name, Factor first, const Factor& second) {
  first.name = std::move(name);
  std::ranges::copy(second.levels, std::back_inserter(first.levels));
  return first;
}

bool IsCollective(Kind kind) { return NcclCollectiveName(kind).has_value(); }

bool HasCollectives(const std::set<Kind>& kinds) {
  return std::ranges::any_of(kinds, IsCollective);
}

// All-to-alls, gathers and scatters are sends too.
bool HasSends(const std::set<Kind>& kinds) { return !std::ranges::all_of(kinds, IsCollective); }

// Each value costs a launch, so there are few, and the likeliest gains come first. The screen drops
// those that the release does not read.
class Candidates {
 public:
  explicit Candidates(const TuningTarget& target)
      : target_(target),
        kinds_(target.nccl_kinds.value_or(std::set<Kind>())),
        release_(ParseNcclRelease(target.library.version).value_or(kNewestKnownNccl)),
        nvidia_(target.gpu.vendor == GpuVendor::kNvidia),
        has_rules_(target.allows_rules && TakesTunerPlugin(target)) {}

  SpaceDesign Design() && {
    if (kinds_.empty()) return {};
    if (HasCollectives(kinds_) && !has_rules_) AddAlgorithms();
    AddQueuePairs();
    AddCtas();
    if (HasSends(kinds_)) AddForSends();
    if (HasCollectives(kinds_)) {
      if (nvidia_) AddNvls();
      const int64_t buffer = Number("NCCL_BUFFSIZE").value_or(kDefaultNcclBuffer);
      if (buffer <= INT32_MAX / 2) Add(Numbers("NCCL_BUFFSIZE", {2 * buffer, buffer / 2}));
    }
    AddRoutes();
    AddRegistration();
    return std::move(design_);
  }

 private:
  void Add(Factor factor) { design_.factors.push_back(std::move(factor)); }

  // Whether there is no `reason` to leave out the variables `names`.
  bool CanAct(std::string names, std::string reason) {
    if (reason.empty()) return true;
    design_.left_out.push_back({std::move(names), std::move(reason)});
    return false;
  }

  bool Reads(std::string_view name) const { return FindNcclVariable(name)->since <= release_; }

  std::optional<int64_t> Number(const char* name) const {
    return ReadNcclInteger(TextIn(target_.library.variables, name));
  }

  bool Uses(const char* part) const {
    return std::ranges::any_of(target_.transports, [&](const std::string& transport) {
      return absl::StrContains(transport, part);
    });
  }

  // Why a variable that needs a transport with `part` in its name cannot act. Empty if it can.
  std::string Lacks(const char* part, std::string_view transport) const {
    if (Uses(part)) return "";
    if (target_.transports.empty()) return "the first launch did not show its transports";
    return fmt::format("the first launch did not use {}", transport);
  }

  std::string LacksAcrossNodes(const char* part, std::string_view transport) const {
    return target_.hosts == 1 ? "no group spans nodes" : Lacks(part, transport);
  }

  // One list for all collectives, which the screen admits only where it strands none.
  void AddAlgorithms() {
    if (kinds_.contains(Kind::kAllReduce)) {
      Add(Choices("algorithm", "NCCL_ALGO", {"Tree", "Ring"}));
    }
    Add(Choices("protocol", "NCCL_PROTO", {"Simple", "LL", "LL128"}));
  }

  void AddCtas() {
    const std::string unit = Reads("NCCL_MAX_CTAS") ? "CTAS" : "NCHANNELS";
    Factor more = Numbers("NCCL_MIN_" + unit, {32, 16});
    // A rule can lower the channels of a collective, but not raise them.
    Add(Joined("CTAs", std::move(more),
               has_rules_ ? Factor() : Numbers("NCCL_MAX_" + unit, {8, 16, 4})));
  }

  void AddQueuePairs() {
    // The plugin IBext, of HPC-X, reads them too.
    if (!CanAct("NCCL_IB_QPS_PER_CONNECTION, NCCL_IB_SPLIT_DATA_ON_QPS",
                LacksAcrossNodes("NET/IB", "NET/IB"))) {
      return;
    }
    // Splitting needs several queue pairs.
    constexpr const char* kSplit = "NCCL_IB_SPLIT_DATA_ON_QPS";
    const bool splits = Number(kSplit).value_or(release_ < kUnsplitData ? 1 : 0) != 0;
    Factor factor = Numbers("NCCL_IB_QPS_PER_CONNECTION", {4, 4});
    factor.name = "queue pairs";
    factor.levels.back().variables[kSplit] = splits ? "0" : "1";
    Add(std::move(factor));
  }

  void AddNvls() {
    if (!CanAct("NCCL_NVLS_ENABLE, NCCL_NVLS_CHUNKSIZE, NCCL_NVLSTREE_MAX_CHUNKSIZE, "
                "NCCL_NVLS_NCHANNELS",
                Lacks("NVLS", "NVLS"))) {
      return;
    }
    Factor factor = Numbers("NCCL_NVLS_CHUNKSIZE", {256 * kKiB});
    if (CanAct("NCCL_NVLSTREE_MAX_CHUNKSIZE, NCCL_NVLS_NCHANNELS",
               target_.kinds_within_and_across.contains(Kind::kAllReduce)
                   ? ""
                   : "no all-reduce spans nodes with several ranks on each")) {
      // From four nodes on, the first alone holds NVLSTree to 64 KiB. The second caps it too.
      factor = Numbers("NCCL_NVLSTREE_MAX_CHUNKSIZE", {512 * kKiB, 256 * kKiB});
      for (Level& level : factor.levels) {
        if (!Reads("NCCL_NVLS_CHUNKSIZE")) continue;
        level.variables["NCCL_NVLS_CHUNKSIZE"] = level.variables.begin()->second;
      }
      Add(Numbers("NCCL_NVLS_NCHANNELS", {32}));
    }
    Add(Joined("NVLS", std::move(factor),
               has_rules_ ? Factor() : Numbers("NCCL_NVLS_ENABLE", {0})));
  }

  void AddForSends() {
    if (CanAct("NCCL_NCHANNELS_PER_NET_PEER, NCCL_P2P_NET_CHUNKSIZE",
               HasSends(target_.kinds_across_nodes) ? "" : "no send crosses nodes")) {
      Add(Numbers("NCCL_NCHANNELS_PER_NET_PEER", {8, 4}));
      Add(Numbers("NCCL_P2P_NET_CHUNKSIZE", {512 * kKiB, 256 * kKiB}));
    }
    Add(Joined("p2p channels", Numbers("NCCL_MIN_P2P_NCHANNELS", {32}),
               Numbers("NCCL_MAX_P2P_NCHANNELS", {4})));
    // A communicator that spans nodes takes the network's chunks for all its peers.
    if (CanAct("NCCL_P2P_NVL_CHUNKSIZE",
               HasSends(target_.kinds_on_one_node) ? "" : "no group that sends is on one node")) {
      Add(Numbers("NCCL_P2P_NVL_CHUNKSIZE", {256 * kKiB}));
    }
  }

  // Which NIC a rank uses, and whether through a neighbour's GPU.
  void AddRoutes() {
    std::string reason = LacksAcrossNodes("/GDRDMA", "GPUDirect RDMA");
    if (reason.empty() && target_.kinds_within_and_across.empty()) {
      reason = "no group spans nodes with several ranks on each";
    }
    if (!CanAct("NCCL_CROSS_NIC, NCCL_PXN_DISABLE, NCCL_P2P_PXN_LEVEL", reason)) return;
    // Where rails are not joined, a call outside the trace could hang on another route.
    if (CanAct("NCCL_CROSS_NIC", Number("NCCL_CROSS_NIC") == 0
                                     ? "it is set to 0, as for rails that are not joined"
                                     : "")) {
      Add(Numbers("NCCL_CROSS_NIC", {1, 0}));
    }
    reason = Lacks("P2P/", "NVLink within nodes");
    if (Number("NCCL_PXN_DISABLE") == 1) reason = "PXN is turned off already";
    if (Number("NCCL_CROSS_NIC") == 0) reason = "NCCL_CROSS_NIC=0 may rely on PXN";
    if (!CanAct("NCCL_PXN_DISABLE, NCCL_P2P_PXN_LEVEL", reason)) return;
    const bool sends = CanAct("NCCL_P2P_PXN_LEVEL",
                              HasSends(target_.kinds_within_and_across)
                                  ? ""
                                  : "no group that sends spans nodes with several ranks on each");
    Add(Joined("PXN", Numbers("NCCL_PXN_DISABLE", {1}),
               sends ? Numbers("NCCL_P2P_PXN_LEVEL", {1}) : Factor()));
  }

  void AddRegistration() {
    using enum Registration;
    Factor factor = {.name = "registration",
                     .levels = {{.registration = kLocal}, {.registration = kWindow}}};
    // Not NCCL_CTA_POLICY=1, which NCCL ignores beside a tuner plugin.
    if (nvidia_) factor.levels.push_back({{{"NCCL_CTA_POLICY", "2"}}, kWindow});
    Add(std::move(factor));
  }

  const TuningTarget& target_;
  std::set<Kind> kinds_;
  NcclRelease release_;
  bool nvidia_;
  bool has_rules_;
  SpaceDesign design_;
};

}  // namespace

SpaceDesign NcclCandidates(const TuningTarget& target) { return Candidates(target).Design(); }

}  // namespace commreplay
