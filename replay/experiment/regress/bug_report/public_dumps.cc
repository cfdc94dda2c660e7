#include "replay/experiment/regress/bug_report/public_dumps.h"

#include <algorithm>
#include <array>
#include <map>
#include <regex>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "replay/experiment/regress/bug_report/public_settings.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// NCCL's own lines are shorter, and std::regex takes stack for each character.
constexpr size_t kLongestDumpLine = 2048;

constexpr auto kTopologyElements = std::to_array<std::string_view>(
    {"c2c", "cpu", "gpu", "net", "nic", "nvlink", "pci", "pcilink", "system"});

std::vector<std::string> LinesOfDump(std::string_view text) {
  return absl::StrSplit(std::string(text), '\n', absl::SkipWhitespace());
}

// The attributes that describe hardware, with the forms of their values.
bool DescribesHardware(const std::string& key, const std::string& value) {
  static const auto& forms = *new std::regex(
      "(bw|coll|count|dev|familyid|gcn|gdr|gin|keep|latency|link_width|maxconn|mlopart|modelid|net|"
      "numaid|plane|port|rail|rank|rma|sm|speed|version)=(gfx[0-9a-f]{3,4}|-?\\d{0,10}(\\.\\d+)?)|"
      "(class|device|subsystem_device|subsystem_vendor|tclass|vendor)=(0x[0-9a-f]{1,6})?|"
      "(busid|target)=[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\\.[0-9a-fA-F]|"
      "affinity=[0-9a-f,]*|arch=(x86_64|arm64|ppc64|\\d+)|"
      "vendor=(GenuineIntel|AuthenticAMD|CentaurHauls|HygonGenuine|  Shanghai  )|"
      "link_speed=([0-9.]{1,5} GT/s( PCIe)?|Unknown( speed)?)?");
  return std::regex_match(key + "=" + value, forms);
}

class TopologyRewriter {
 public:
  // NCCL writes one tag on each line, and escapes nothing.
  absl::Status AddLine(const std::string& line) {
    static const auto& tag = *new std::regex(R"re(\s*<(/?)(\w+)((?: \w+="[^"]*")*)(/?)>\s*)re");
    std::smatch parts;
    if (line.size() > kLongestDumpLine || !std::regex_match(line, parts, tag)) return Damaged();
    const std::string element = parts[2];
    if (parts[1].length() > 0) {
      if (open_.empty() || open_.back() != element) return Damaged();
      if (AllAreKnown()) Write("</" + element + ">");
      open_.pop_back();
      return absl::OkStatus();
    }
    open_.push_back(element);
    if (AllAreKnown()) Write("<" + element + Attributes(parts[3]) + parts[4].str() + ">");
    if (parts[4].length() > 0) open_.pop_back();
    return absl::OkStatus();
  }

  absl::StatusOr<PublicTopology> Finish() {
    if (!open_.empty() || topology_.xml.empty()) return Damaged();
    return topology_;
  }

 private:
  static absl::Status Damaged() {
    return InputError("the dump is cut short, or in an unknown form");
  }

  bool AllAreKnown() const {
    return std::ranges::all_of(open_, [](const std::string& element) {
      return std::ranges::count(kTopologyElements, element) > 0;
    });
  }

  void Write(const std::string& tag) {
    topology_.xml += std::string(2 * (open_.size() - 1), ' ') + tag + "\n";
  }

  // NCCL compares these values, so equal ones stay equal.
  size_t NumberOf(const std::string& key, const std::string& value) {
    std::map<std::string, size_t>& numbers = numbers_[key];
    return numbers.emplace(value, numbers.size() + 1).first->second;
  }

  std::string Attributes(const std::string& given) {
    static const auto& attribute = *new std::regex(R"re( (\w+)="([^"]*)")re");
    std::string kept;
    for (std::sregex_iterator each(given.begin(), given.end(), attribute), end; each != end;
         ++each) {
      const std::string key = (*each)[1];
      std::string value = (*each)[2];
      if (key == "host_hash" || key == "guid") {
        value = fmt::format("{:#x}", NumberOf(key, value));
      } else if (key == "name" && open_.back() == "net") {
        if (!IsPlainText(value, "_+")) value = fmt::format("nic{}", NumberOf(key, value));
      } else if (!DescribesHardware(key, value)) {
        continue;
      }
      if (int capability = 0; key == "sm" && absl::SimpleAtoi(value, &capability)) {
        if (topology_.capability == 0 || capability < topology_.capability)
          topology_.capability = capability;
      }
      kept += fmt::format(R"( {}="{}")", key, value);
    }
    return kept;
  }

  std::vector<std::string> open_;
  std::map<std::string, std::map<std::string, size_t>> numbers_;
  PublicTopology topology_;
};

// The whole of a message must match, so that nothing can follow a harmless start.
bool IsPublicMessage(const std::string& message) {
  static const auto& forms = *new std::regex(
      R"(Using network (IB|IBext(_v\d+)?|Socket|UCX|(AWS )?Libfabric|FasTrak|gIB)|)"
      R"(nRanks \d+ nNodes \d+ localRanks \d+ localRank \d+ MNNVL \d|)"
      R"(Pattern \d+, crossNic \d+, nChannels \d+, bw [0-9.]+/[0-9.]+, type [A-Z2]+/[A-Z2]+, sameChannels \d|)"
      R"((Channel \d+/\d+ :|Ring \d+ :|Tree \d+ :|Trees|NVLS Head +\d+:)[-\d />\[\]]*|)"
      R"(threadThresholds [\d/ |]+|P2P Chunksize set to \d+|)"
      R"(NVLS multicast support is (not )?available on dev \d+|)"
      R"((\d+ (coll|collnet|nvls|p2p) channels( per peer)?(, )?)+|)"
      // The table of latencies and bandwidths.
      R"(((Algorithm|Protocol|Max NThreads|Broadcast|Reduce|AllGather|ReduceScatter|AllReduce) +\|))"
      R"(( +(Tree|Ring|CollNetDirect|CollNetChain|NVLS|NVLSTree|PAT|LL|LL128|Simple|\d+|)"
      R"(-?\d+\.\d/ *\d+\.\d) +\|)+)");
  return std::regex_match(message, forms);
}

}  // namespace

absl::StatusOr<PublicTopology> PublicTopologyOf(std::string_view dump) {
  TopologyRewriter rewriter;
  for (const std::string& line : LinesOfDump(dump)) CR_RETURN_IF_ERROR(rewriter.AddLine(line));
  return rewriter.Finish();
}

PublicLog PublicLogOf(std::string_view log) {
  static const auto& version =
      *new std::regex(R"([NR]CCL version (\d+\.\d+\.\d+\+(cuda|hip)\d+\.\d+)$)");
  static const auto& own_rank = *new std::regex(R"(comm \S+ rank (\d+) (n[Rr]anks .*))");
  constexpr std::string_view kMark = "NCCL INFO ";
  PublicLog kept;
  for (const std::string& line : LinesOfDump(log)) {
    if (line.size() > kLongestDumpLine) continue;
    std::smatch parts;
    if (std::regex_search(line, parts, version)) {
      kept.version = parts[1];
      kept.lines += parts.str() + "\n";
    }
    const size_t mark = line.find(kMark);
    if (mark == std::string::npos) continue;
    std::string message = line.substr(mark + kMark.size());
    absl::StripAsciiWhitespace(&message);
    if (std::regex_search(message, parts, own_rank)) {
      kept.is_of_first_rank |= parts[1] == "0";
      message = parts.str(2);
    }
    if (IsPublicMessage(message)) kept.lines += message + "\n";
  }
  return kept;
}

}  // namespace commreplay
