#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_VALUES_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_VALUES_H_

#include <vector>

#include "replay/sweep/sweep.h"
#include "tools/commreplay/command.h"

// Parsers for a sweep's flags, which also know the words of PARAM and nccl-tests. Each takes a list
// with commas, and adds to what it holds.

namespace commreplay {

// These ignore case and underscores, and take "all".
ValueParser SweptCallsValue(std::vector<SweptCall>& calls);
ValueParser DataTypesValue(std::vector<DataType>& types);
ValueParser ReduceOpsValue(std::vector<ReduceOp>& reduce_ops);

ValueParser SizesValue(std::vector<Bytes>& sizes);
ValueParser SharesValue(Shares& shares);
// "0,2", "0-3" or "0:3".
ValueParser GroupRanksValue(std::vector<GroupRank>& ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_SWEEP_VALUES_H_
