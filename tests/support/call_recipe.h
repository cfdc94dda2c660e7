#ifndef COMMREPLAY_TESTS_SUPPORT_CALL_RECIPE_H_
#define COMMREPLAY_TESTS_SUPPORT_CALL_RECIPE_H_

#include <cstdint>
#include <vector>

#include "tests/support/dice.h"
#include "trace_schema/model/op.h"

// Random calls, described once for all members of a group of any size.

namespace commreplay {

// Group ranks here count modulo the group's size.
struct OpRecipe {
  Kind kind = Kind::kBarrier;
  int64_t count = 0;
  // The root, or the sender of a lone message.
  int32_t root = 0;
  // Shares differ. A send or receive is then one message, and otherwise a shift round the ring.
  bool uneven = false;
  // How many members further on a message goes.
  int32_t distance = 1;
  int32_t tag = 0;
  DataType type = DataType::kFloat32;
  ReduceOp reduce_op = ReduceOp::kSum;
  bool in_place = false;
};

struct CallRecipe {
  // All collectives, or all sends and receives.
  std::vector<OpRecipe> ops;
  // Which of a rank's groups makes the call.
  int32_t family = 0;
  bool waited = false;
};

// RandomOps gives no size from here to kLargeCount.
inline constexpr int64_t kSmallCountLimit = 40;
inline constexpr int64_t kLargeCount = 1000;

// The operations of one call of any kind, type and size: alone, coalesced or batched.
std::vector<OpRecipe> RandomOps(Dice& dice, bool with_tags);

// What the member `own` issues. Empty if the call's messages pass it by.
Ops OpsOf(const CallRecipe& recipe, int own, int group_size);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_CALL_RECIPE_H_
