// The values that pass between the processes of a run; see trace_schema/io/encoding.h.

#include "trace_schema/io/wire.h"
#include "replay/engine/rank_timings.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/launch_folder.h"
#include "replay/launch/library_probe.h"
#include "replay/launch/sharding/file_shards.h"
#include "replay/launch/wire_fields.h"

namespace cereal {

template <typename Archive>
void save(Archive& archive, const absl::Status& status) {
  archive(status.code(), commreplay::CodeOf(status), commreplay::Message(status));
}

template <typename Archive>
void load(Archive& archive, absl::Status& status) {
  absl::StatusCode kind{};
  commreplay::ErrorCode code{};
  std::string message;
  archive(kind, code, message);
  status = commreplay::WithCode(code, absl::Status(kind, message));
}

}  // namespace cereal

namespace commreplay {

CR_WIRE_FIELDS(PlannedCommunicator, id, name, members, own_rank, fabric, skips_empty_shards)
CR_WIRE_FIELDS(Arena, size, fabric)
CR_WIRE_FIELDS(PlannedOp, op, input_offset, output_offset)
CR_WIRE_FIELDS(PlannedCall, ops, communicator, arena, blocking, checked, sequence)
CR_WIRE_FIELDS(PlanNode, action, lane, call, step, duration, after)
CR_WIRE_FIELDS(RankPlan, rank, world_size, job_uses_devices, start_offset, step_count, lanes,
               communicators, arenas, calls, nodes, job_uses_hosts, job_uses_graphs)

CR_WIRE_FIELDS(CommunicatorSetting, group, field, value)
CR_WIRE_FIELDS(GpuOptions, vendor, library, registration, communicator_settings, learn_choices,
               cuda_graph, priority, gap_work, call_timing, bind, follow_graphs, rule_sets,
               rule_set_of_iteration)
CR_WIRE_FIELDS(RunOptions, backend, gpu, warmup, iterations, verify, timeout, show_progress)

CR_WIRE_FIELDS(AlgorithmChoice, algorithm, protocol, channels)
CR_WIRE_FIELDS(CommunicatorTransports, id, group, ranks, hosts, nodes, nvlink_clique, within_hosts,
               between_hosts)
CR_WIRE_FIELDS(TransportFault, code, peer, transport)
CR_WIRE_FIELDS(BackendInfo, name, library_path, library_version, device, driver_version, is_double,
               timing_floor, call_timer, bus_id, bound_cores, network, settings_read, choices,
               communicators, transport_faults, warnings, choices_by_rule_set)
CR_WIRE_FIELDS(PassTimings, calls, steps)
CR_WIRE_FIELDS(RankEnvironment, host, host_cores, host_ranks, device_backend, host_backend,
               variables, settings)
CR_WIRE_FIELDS(RankTimings, rank, environment, iterations, verified, wrong_outputs, notes)
CR_WIRE_FIELDS(TracesToRead, paths, threads, salvage, cycle)
CR_WIRE_FIELDS(WorkerTask, world_size, run, variables, iteration_log, traces, tuner_rules)
CR_WIRE_FIELDS(RankInfo, network, payload)
CR_WIRE_FIELDS(RankReport, rank, info, outcome, position, written_at, blames_launcher)
CR_WIRE_FIELDS(LogSampling, sample_size, step_numbers, steps_left_out)
CR_WIRE_FIELDS(LoggedRun, command, options, world_size, sampling)
CR_WIRE_FIELDS(IterationEnd, step_us, unix_time_s)
CR_WIRE_FIELDS(ProbedLibraries, mpi_path, mpi_version, has_gpu, vendor, nccl_path, nccl_version,
               nccl_problem)
CR_WIRE_FIELDS(InputFile, path, size, named_by_user)
CR_WIRE_FIELDS(VisibleFile, file, written_at, inode, changed_at_ns)
CR_WIRE_FIELDS(VisibleFiles, files, missing)

CR_WIRE_MESSAGE_ELSEWHERE(Workload)
CR_WIRE_MESSAGE(RankPlan)
CR_WIRE_MESSAGE(RankTimings)
CR_WIRE_MESSAGE(WorkerTask)
CR_WIRE_MESSAGE(RankInfo)
CR_WIRE_MESSAGE(RankReport)
CR_WIRE_MESSAGE(LoggedRun)
CR_WIRE_MESSAGE(IterationEnd)
CR_WIRE_MESSAGE(ProbedLibraries)
CR_WIRE_MESSAGE(VisibleFiles)
CR_WIRE_MESSAGE(std::vector<InputFile>)
CR_WIRE_MESSAGE(std::vector<uint64_t>)
CR_WIRE_MESSAGE(std::vector<std::string>)
CR_WIRE_MESSAGE(std::pair<std::string, Notes>)

}  // namespace commreplay
