#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "replay/backends/backend_info.h"
#include "replay/backends/nccl/settings/nccl_release.h"

namespace commreplay {

// What NCCL's log says.
struct LogFacts {
  // Communicators may differ, so there can be several. Each is listed once.
  std::vector<std::string> networks;
  std::map<std::string, std::string> settings;
  // In the order of their lines.
  std::vector<AlgorithmChoice> choices;
  // Each is listed once.
  std::vector<std::string> warnings;
};

// Adds what one line says, in the format of any release. Most lines say nothing.
void ReadLogLine(std::string_view line, LogFacts& facts);

// NCCL's own words for a failure, then its cause and remedy if it is a known one. `error` is from
// ncclGetErrorString. `warnings` are those of the log and of ncclGetLastError, oldest first; the
// last is often only a consequence.
std::string ExplainFailure(std::string_view error, std::span<const std::string> warnings,
                           const NcclFeatures& nccl);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_
