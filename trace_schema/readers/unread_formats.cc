#include "trace_schema/readers/unread_formats.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "fmt/format.h"

namespace commreplay {
namespace {

bool MentionsAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

bool OpensWith(std::string_view head, char bracket) {
  const size_t first = head.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && head[first] == bracket;
}

// A trace on one line may quote anything further on.
std::string_view OpeningLine(std::string_view head) {
  constexpr size_t kLongestOpening = 1024;
  return head.substr(0, std::min(head.find('\n'), kLongestOpening));
}

bool IsSqliteWith(std::string_view head, std::initializer_list<std::string_view> tables) {
  return head.starts_with("SQLite format 3") && MentionsAny(head, tables);
}

bool IsNsightReport(std::string_view head) {
  return head.starts_with("NVIDIA Tegra Profiler Report");
}

bool IsNsightExport(std::string_view head) {
  return IsSqliteWith(head, {"StringIds", "CUPTI_ACTIVITY_KIND_", "NVTX_EVENTS", "TARGET_INFO_",
                             "META_DATA_EXPORT"});
}

// Each line is an event, with the number of its type and then its contents.
bool IsNsightJson(std::string_view head) {
  return head.starts_with("{\"Type\":") && MentionsAny(OpeningLine(head), {"Event\":{"});
}

// What `nsys stats` writes as CSV: the GPU's trace, or a summary.
bool IsNsightTable(std::string_view head) {
  return head.starts_with("Start (ns),Duration (ns),CorrId,") ||
         head.starts_with("Time (%),Total Time (ns),");
}

bool IsInspectorOutput(std::string_view head) {
  return OpensWith(head, '{') &&
         MentionsAny(OpeningLine(head), {"\"inspector_output_format_version\"",
                                         "\"nccl_profiler_interface\"", "\"coll_perf\""});
}

bool IsRocprofOutput(std::string_view head) {
  if (OpensWith(head, '{')) {
    // The first rocprof writes a Chrome trace, with times of its own among the arguments.
    return MentionsAny(head.substr(0, 64), {"\"rocprofiler-sdk-tool\""}) ||
           (MentionsAny(head, {"\"BeginNs\""}) && !MentionsAny(head, {"\"schemaVersion\""}));
  }
  std::string columns(OpeningLine(head));
  std::erase(columns, '"');
  return IsSqliteWith(head, {"rocpd_"}) ||
         MentionsAny(columns, {"Kind,Agent_Id,", "Domain,Function,Process_Id,",
                               "Correlation_Id,Start_Timestamp", "Index,KernelName,gpu-id",
                               "Name,Calls,TotalDurationNs"});
}

// An XSpace starts with a plane, and that with its id and its name.
bool IsXPlane(std::string_view head) {
  constexpr size_t kNameWithin = 32;
  const std::string_view start = head.substr(0, kNameWithin);
  return start.starts_with('\x0a') && MentionsAny(start, {"\x12"}) &&
         MentionsAny(start, {"/host:", "/device:"});
}

bool IsNcclTopology(std::string_view head) {
  return OpensWith(head, '<') && MentionsAny(head, {"<system version=", "<system>"}) &&
         MentionsAny(head, {"<system version=", "<cpu "});
}

bool IsNcclGraph(std::string_view head) {
  return OpensWith(head, '<') && MentionsAny(head, {"<graphs version="});
}

struct UnreadFormat {
  // Continues "it is ".
  std::string_view name;
  // Null if only the name shows it.
  bool (*recognises)(std::string_view head);
  std::array<std::string_view, 3> suffixes;
  std::string_view way_on;
};

constexpr std::string_view kRecordOrLog =
    "Record the job with PyTorch's profiler, as docs/recording.md says, or log its calls with "
    "NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL";

constexpr UnreadFormat kUnreadFormats[] = {
    {"a report of Nsight Systems",
     IsNsightReport,
     {".nsys-rep", ".qdrep", ".qdstrm"},
     kRecordOrLog},
    {"an SQLite export of Nsight Systems", IsNsightExport, {}, kRecordOrLog},
    {"a JSON export of Nsight Systems", IsNsightJson, {}, kRecordOrLog},
    {"a CSV report of Nsight Systems", IsNsightTable, {}, kRecordOrLog},
    {"a database, such as Nsight Systems exports", nullptr, {".sqlite"}, kRecordOrLog},
    {"output of NCCL Inspector", IsInspectorOutput, {}, kRecordOrLog},
    {"output of rocprof", IsRocprofOutput, {".rpd"}, kRecordOrLog},
    {"a Perfetto trace, such as rocprof writes", nullptr, {".pftrace"}, kRecordOrLog},
    {"an XPlane profile of JAX, TensorFlow or XLA",
     IsXPlane,
     {".xplane.pb"},
     "If the job ran on GPUs, log its calls with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,COLL"},
    {"an NCCL topology file",
     IsNcclTopology,
     {},
     "It describes a host and holds no calls; to replay a job's traces with it, add --env "
     "NCCL_TOPO_FILE=PATH"},
    {"an NCCL graph file",
     IsNcclGraph,
     {},
     "It describes rings and trees and holds no calls; to replay a job's traces with it, add --env "
     "NCCL_GRAPH_FILE=PATH"}};

FileSummary SummaryOfUnread(const UnreadFormat& format) {
  return {.format = std::string(format.name),
          .role = Role::kUnread,
          .fault = fmt::format("it is {}, which commreplay does not read. {}", format.name,
                               format.way_on)};
}

}  // namespace

std::optional<FileSummary> UnreadFormatByContents(std::string_view head) {
  for (const UnreadFormat& format : kUnreadFormats) {
    if (format.recognises != nullptr && format.recognises(head)) return SummaryOfUnread(format);
  }
  return std::nullopt;
}

std::optional<FileSummary> UnreadFormatByName(std::string_view name) {
  for (const UnreadFormat& format : kUnreadFormats) {
    for (const std::string_view suffix : format.suffixes) {
      if (!suffix.empty() && name.ends_with(suffix)) return SummaryOfUnread(format);
    }
  }
  return std::nullopt;
}

}  // namespace commreplay
