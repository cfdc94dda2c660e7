#include <algorithm>

#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

constexpr int64_t kKiB = 1024;
// NCCL_STEPS. A connection's buffer has this many slots, and a chunk must fit in one.
constexpr int64_t kSlots = 8;

// Up to 2.19.4, NVLSTree takes 64 KiB on four nodes or more, whatever the buffer.
constexpr NcclRelease kFixedTreeChunk{2, 19, 3};
constexpr NcclRelease kClampedTreeChunk{2, 20, 3};
// From here on it takes NCCL_NVLS_CHUNKSIZE, whatever the buffer.
constexpr NcclRelease kOwnTreeChunk{2, 21, 5};
// On Blackwell, the default may be 256 KiB.
constexpr NcclRelease kTunedTreeChunk{2, 30, 3};
constexpr NcclRelease kClampedSendChunks{2, 19, 1};

struct Size {
  int64_t bytes = 0;
  // Null for NCCL's default.
  const Setting* setting = nullptr;
};

Size Smaller(const Size& a, const Size& b) { return b.bytes < a.bytes ? b : a; }

class BufferCheck {
 public:
  BufferCheck(const NcclContext& context, const std::vector<Setting>& settings)
      : context_(context),
        settings_(settings),
        buffer_(Read("NCCL_BUFFSIZE", kDefaultNcclBuffer)),
        spans_nodes_(context.host_count != 1 || FindSetting(settings, "NCCL_HOSTID") != nullptr) {}

  std::optional<SettingFinding> OfNvlsTree() const {
    const NcclRelease release = context_.rules();
    if (!MayUseNvlsTree() || release < kFixedTreeChunk) return std::nullopt;
    constexpr std::string_view kWhose = "NVLSTree's chunks across nodes";
    if (release < kClampedTreeChunk) return AgainstSlot({64 * kKiB}, kWhose, "");
    if (release < kOwnTreeChunk) return std::nullopt;
    const Size chunk =
        Read("NCCL_NVLS_CHUNKSIZE", (context_.release >= kTunedTreeChunk ? 256 : 128) * kKiB);
    return AgainstSlot(Smaller(chunk, Read("NCCL_NVLSTREE_MAX_CHUNKSIZE", chunk.bytes)), kWhose,
                       "NCCL_NVLS_CHUNKSIZE");
  }

  std::vector<SettingFinding> OfSends() const {
    std::vector<SettingFinding> findings;
    const Size forced = Read("NCCL_CHUNK_SIZE", 0);
    // NCCL_CHUNK_SIZE changes the chunks, but not the slots that are made for them.
    int64_t slot = buffer_.bytes / kSlots;
    for (const auto& [name, unset] : {std::pair("NCCL_P2P_NET_CHUNKSIZE", 128 * kKiB),
                                      std::pair("NCCL_P2P_NVL_CHUNKSIZE", 512 * kKiB),
                                      std::pair("NCCL_P2P_PCI_CHUNKSIZE", 128 * kKiB)}) {
      if (!spans_nodes_ && std::string_view(name) == "NCCL_P2P_NET_CHUNKSIZE") continue;
      const Size chunk = Read(name, unset);
      slot = std::min(slot, chunk.bytes);
      const bool is_unclamped = context_.rules() >= FindNcclVariable(name)->since &&
                                context_.rules() < kClampedSendChunks;
      if (!is_unclamped || forced.setting != nullptr) continue;
      if (auto finding = AgainstSlot(chunk, "the chunks of sends", name)) {
        findings.push_back(*std::move(finding));
      }
    }
    if (forced.bytes > slot) {
      findings.push_back(FindingAbout(
          *forced.setting, NoteCode::kSettingUnsafe,
          fmt::format("can corrupt data: the chunks of sends overrun slots of {} bytes", slot),
          "set NCCL_P2P_NET_CHUNKSIZE or NCCL_P2P_NVL_CHUNKSIZE instead"));
    }
    return findings;
  }

 private:
  Size Read(std::string_view name, int64_t unset) const {
    const Setting* setting = FindSetting(settings_, name);
    const int64_t bytes =
        setting ? ReadNcclInteger(setting->effective.value_or("")).value_or(0) : 0;
    return bytes > 0 ? Size{bytes, setting} : Size{unset};
  }

  bool MayUseNvlsTree() const {
    if (!spans_nodes_ || context_.gpu.vendor != GpuVendor::kNvidia) return false;
    const Setting* enable = FindSetting(settings_, "NCCL_NVLS_ENABLE");
    if (enable != nullptr && enable->effective == "0") return false;
    const Setting* list = FindSetting(settings_, "NCCL_ALGO");
    if (list == nullptr) return true;
    const NcclRelease release = context_.rules();
    const NcclSelection selection =
        ParseNcclSelection(list->requested, NcclAlgorithms(release), release);
    return std::ranges::count(selection.allowed.at("allreduce"), "NVLSTree") > 0;
  }

  // `variable` would lower the chunk, if any does.
  std::optional<SettingFinding> AgainstSlot(const Size& chunk, std::string_view whose,
                                            std::string_view variable) const {
    const int64_t slot = buffer_.bytes / kSlots;
    const Setting* culprit = buffer_.setting != nullptr ? buffer_.setting : chunk.setting;
    if (chunk.bytes <= slot || culprit == nullptr) return std::nullopt;
    const std::string origin =
        chunk.setting != nullptr ? chunk.setting->name : context_.library() + "'s default";
    // NCCL keeps sizes in an int.
    const int64_t needed = std::min<int64_t>(chunk.bytes, INT32_MAX) * kSlots;
    std::string remedy = fmt::format("give NCCL_BUFFSIZE={} or more", needed);
    if (!variable.empty()) {
      remedy += fmt::format(", or {}={} or less", variable, slot);
    }
    return FindingAbout(*culprit, NoteCode::kSettingUnsafe,
                        fmt::format("can corrupt data: {}, of up to {} bytes ({}), overrun slots "
                                    "of {} bytes (an eighth of NCCL_BUFFSIZE)",
                                    whose, chunk.bytes, origin, slot),
                        remedy);
  }

  const NcclContext& context_;
  const std::vector<Setting>& settings_;
  const Size buffer_;
  const bool spans_nodes_;
};

}  // namespace

std::vector<SettingFinding> FindNcclOverruns(const NcclContext& context,
                                             const std::vector<Setting>& settings) {
  const BufferCheck check(context, settings);
  std::vector<SettingFinding> findings = check.OfSends();
  if (auto finding = check.OfNvlsTree()) findings.push_back(*std::move(finding));
  return findings;
}

std::optional<SettingFinding> FindNvlsTreeOverrun(const NcclContext& context,
                                                  const std::vector<Setting>& settings) {
  return BufferCheck(context, settings).OfNvlsTree();
}

}  // namespace commreplay
