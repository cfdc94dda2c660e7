#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_OP_SHARES_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_OP_SHARES_H_

#include <span>

#include "absl/functional/function_ref.h"
#include "trace_schema/model/op.h"

namespace commreplay {

// One member's place in a group.
struct Seat {
  GroupRank own_rank;
  int group_size = 1;
};

// `op`, which was issued from seat `from`, as it is issued from seat `to`. Member j there has the
// shares that `models[j]` had, or with no models its own, after `resize`. The root is already that
// of the new group. For kinds without shares, `resize` applies to the whole.
Op Reshaped(Op op, Seat from, Seat to, std::span<const GroupRank> models,
            absl::FunctionRef<Elements(Elements)> resize);

// Whether the size of a side depends on the size of the group.
bool HasShares(Kind kind);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_OP_SHARES_H_
