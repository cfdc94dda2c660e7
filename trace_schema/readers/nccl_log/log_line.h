#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOG_LINE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOG_LINE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace commreplay::nccl_log {

inline constexpr std::string_view kInfoMarker = "] NCCL INFO ";
// Follows the name of a call.
inline constexpr std::string_view kCallMarker = ": opCount ";
// Ends the creation of a communicator. It omits the dash before it, which editors replace.
inline constexpr std::string_view kInitMarker = " Init COMPLETE";

// "host:pid:tid [device] NCCL INFO message", after anything that a launcher put before it.
struct LogLine {
  // Output that lacked its line end may be stuck to the front of this.
  std::string_view host;
  int64_t pid = 0;
  int64_t device = 0;
  std::string_view message;
  // All that stands before the host.
  std::string_view prefix;

  // What a launcher put first to tell its processes apart: "[1,0]", "3:", "(Worker pid=7)". May be
  // empty.
  std::string_view LauncherTag() const;
  // Releases add and reorder fields, so each is found by the word before it.
  std::optional<std::string_view> Field(std::string_view keyword) const;
  std::optional<int64_t> Number(std::string_view keyword) const;
  // Hexadecimal, or "(nil)" for 0.
  std::optional<uint64_t> Address(std::string_view keyword) const;
};

std::optional<LogLine> ParseLogLine(std::string_view line);

// Whether Ray printed this line in place of several that differ only in their numbers.
bool IsRepeatedByRay(std::string_view line);

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOG_LINE_H_
