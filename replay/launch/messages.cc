#include "replay/launch/messages.h"

#include <new>

#include "replay/launch/shared_wire.h"
#include "trace_schema/io/wire.h"

namespace commreplay {

CR_WIRE_FIELDS(PlannedCommunicator, id, name, members, own_rank, fabric)
CR_WIRE_FIELDS(Arena, size, fabric)
CR_WIRE_FIELDS(PlannedOp, op, input_offset, output_offset)
CR_WIRE_FIELDS(PlannedCall, ops, communicator, arena, blocking, checked, sequence)
CR_WIRE_FIELDS(PlanNode, action, lane, call, step, duration, after)
CR_WIRE_FIELDS(RankPlan, rank, world_size, job_uses_devices, start_offset, step_count, lanes,
               communicators, arenas, calls, nodes)

CR_WIRE_FIELDS(CommunicatorSetting, group, field, value)
CR_WIRE_FIELDS(GpuOptions, vendor, library, registration, communicator_settings, learn_choices,
               cuda_graph, priority, gap_work, call_timing, bind)
CR_WIRE_FIELDS(RunOptions, backend, gpu, warmup, iterations, verify, timeout, show_progress)
CR_WIRE_FIELDS(JobSettings, world_size, run, variables)

CR_WIRE_FIELDS(Introduction, network, statement)

CR_WIRE_FIELDS(AlgorithmChoice, algorithm, protocol, channels)
CR_WIRE_FIELDS(BackendInfo, name, library_path, library_version, device, driver_version, is_double,
               timing_floor, call_timer, bus_id, bound_cores, network, settings_read, choices)
CR_WIRE_FIELDS(PassTimings, calls, steps)
CR_WIRE_FIELDS(RankEnvironment, host, host_cores, host_ranks, device_backend, host_backend,
               variables, settings)
CR_WIRE_FIELDS(RankTimings, rank, environment, passes, verified, wrong_outputs, notes)
CR_WIRE_FIELDS(RankReport, outcome, text, written_at, signal)

RankReport NewReport(RankReport::Outcome outcome, std::string text) {
  return {outcome, std::move(text), std::chrono::system_clock::now().time_since_epoch()};
}

RankReport ReportOf(const absl::Status& status) {
  using enum RankReport::Outcome;
  return NewReport(status.ok()            ? kFinished
                   : IsInputError(status) ? kBadInput
                                          : kFailed,
                   Message(status));
}

template <typename Value>
std::string Encode(const Value& value) {
  return ToWire(value);
}

template <typename Value>
absl::StatusOr<Value> Decode(std::string_view bytes) {
  absl::StatusOr<Value> value = FromWire<Value>(bytes);
  // Between the ranks of one run, that is far likelier than damage.
  if (Message(value.status()).find(std::bad_alloc().what()) != std::string::npos) {
    return RunError("out of memory");
  }
  return value;
}

template std::string Encode(const JobSettings&);
template std::string Encode(const RankPlan&);
template std::string Encode(const Introduction&);
template std::string Encode(const RankTimings&);
template std::string Encode(const RankReport&);
template absl::StatusOr<JobSettings> Decode(std::string_view);
template absl::StatusOr<RankPlan> Decode(std::string_view);
template absl::StatusOr<Introduction> Decode(std::string_view);
template absl::StatusOr<RankTimings> Decode(std::string_view);
template absl::StatusOr<RankReport> Decode(std::string_view);

}  // namespace commreplay
