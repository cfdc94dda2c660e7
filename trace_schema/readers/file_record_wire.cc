#include "trace_schema/io/wire.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

CR_WIRE_FIELDS(Mark, position, thread, time)
CR_WIRE_FIELDS(RecordedCall, ops, group, sequence, batching, issue, synchronous, wait, first_use,
               step_number, work, stream, launch, on_callers_stream, idle_since, splits_unrecorded,
               unfinished, in_graph, carrier, origin)
CR_WIRE_FIELDS(DeviceOp, span, stream, launch, thread)
CR_WIRE_FIELDS(HostSync, span, thread, scope, stream, recorded_at, event, last_miss)
CR_WIRE_FIELDS(StreamWait, at, stream, on_stream, recorded_at, event, thread)
CR_WIRE_FIELDS(EventRecord, at, thread)
CR_WIRE_FIELDS(StepMarker, number, span)
CR_WIRE_FIELDS(Timeline, host_extent, steps, device_ops, host_syncs, stream_waits, event_records,
               full_queue, host_events, cost_per_event)
CR_WIRE_FIELDS(RankRecord, rank, world_size, source, host, device, library_version, groups, calls,
               step_numbers, timeline, unrecorded_step, notes, omitted, captured, environment)
CR_WIRE_FIELDS(StepRange, first, count)
CR_WIRE_FIELDS(FileSummary, source, format, role, fingerprint, rank, largest_own_rank, world_size,
               pid, recording, fault, host, span, steps, has_calls, cut_short)
CR_WIRE_FIELDS(CapturedSteps, profile, execution_trace, profile_was_traced)
CR_WIRE_FIELDS(OperatorKey, record_function_id, name_hash, after_call, ordinal)
CR_WIRE_FIELDS(CallKeys, record_function_id, wait, first_use)
CR_WIRE_FIELDS(HostOperator, span, record_function_id, name_hash, thread)
CR_WIRE_FIELDS(FileRecord, summary, record, keys, operators, captured, workload)

CR_WIRE_MESSAGE(FileRecord)
CR_WIRE_MESSAGE(std::vector<FileSummary>)

}  // namespace commreplay
