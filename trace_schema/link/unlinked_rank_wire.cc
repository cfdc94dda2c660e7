#include "trace_schema/io/wire.h"
#include "trace_schema/link/unlinked_rank.h"
#include "trace_schema/model/folding.h"

namespace commreplay {

CR_WIRE_FIELDS(Call, ops, group_slot, step, sequence, batching, splits_unrecorded, unfinished,
               issued, work, in_graph, origin)
CR_WIRE_FIELDS(Node, lane, call, step, duration, after, recording_cost)
CR_WIRE_FIELDS(Step, number, span)
CR_WIRE_FIELDS(Program, timed, lanes, calls, nodes, steps)
CR_WIRE_FIELDS(Membership, group, own_rank)
CR_WIRE_FIELDS(RankTrace, rank, source, host, device, library_version, inferred, origin, groups,
               program, omitted)
CR_WIRE_FIELDS(UnnamedWaits, count, unconfirmed, calls_in_doubt, share_in_doubt)
CR_WIRE_FIELDS(UnlinkedRank, trace, groups, world_size, notes, unrecorded_step, unnamed_waits,
               captured, carriers, environment)
CR_WIRE_FIELDS(Group, name, description, members, fabric)
CR_WIRE_FIELDS(OwnStep, basis, length, fitted_cut, cut_in_effect, low, high)
CR_WIRE_FIELDS(FoldedGroup, alike, by_position, member_weights)
CR_WIRE_FIELDS(Folding, class_of_rank, rank_weights, groups)
CR_WIRE_FIELDS(Workload, world_size, groups, ranks, notes, own_step, captured, environment, folding)

CR_WIRE_MESSAGE(std::vector<UnlinkedRank>)
CR_WIRE_MESSAGE(Workload)

}  // namespace commreplay
