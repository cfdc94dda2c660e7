#ifndef COMMREPLAY_REPLAY_ANALYSIS_CALL_ARGUMENTS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_CALL_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "replay/result/result.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// Tells the reduce op and the splits of calls, which their kind, type and size leave open.
class CallArguments {
 public:
  void Fill(const Workload& workload, std::span<const CallRef> members, CallResult& call);

 private:
  // 0 for even shares, whether or not they are spelt out.
  uint64_t DigestOfShares(const std::vector<Elements>& shares);

  // Calls share their splits, which are as long as the group.
  std::map<const std::vector<Elements>*, uint64_t> digests_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_CALL_ARGUMENTS_H_
