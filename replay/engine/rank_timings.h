#ifndef COMMREPLAY_REPLAY_ENGINE_RANK_TIMINGS_H_
#define COMMREPLAY_REPLAY_ENGINE_RANK_TIMINGS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/backends/backend_info.h"
#include "replay/backends/settings/setting.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// The times of one iteration since its origin, which is one instant for all ranks. The name is part
// of the library's interface.
struct PassTimings {
  // By index into RankPlan::calls. Empty if calls were not timed.
  std::vector<TimeSpan> calls;
  // By step: from when the host started it, to the end of the last node that counts towards it.
  std::vector<TimeSpan> steps;
};

struct RankEnvironment {
  std::string host;
  // The cores that the ranks of this host may use between them, and the number of those ranks.
  int32_t host_cores = 0;
  int32_t host_ranks = 0;
  // What ran the calls of each fabric. Absent where the job has none.
  std::optional<BackendInfo> device_backend;
  std::optional<BackendInfo> host_backend;
  // Only variables that steer the libraries; never the whole environment.
  std::map<std::string, std::string> variables;
  // Those of the libraries that ran, from variables and files alike.
  std::vector<Setting> settings;
};

// What one rank measured.
struct RankTimings {
  GlobalRank rank;
  RankEnvironment environment;
  // One for each timed iteration.
  std::vector<PassTimings> iterations;
  // Absent unless the run verified.
  std::optional<bool> verified;
  // The first few wrong outputs: the call, the element, and the expected and actual values.
  std::vector<std::string> wrong_outputs;
  Notes notes;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RANK_TIMINGS_H_
