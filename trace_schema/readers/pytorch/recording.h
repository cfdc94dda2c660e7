#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_RECORDING_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_RECORDING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/calls/layer.h"
#include "trace_schema/readers/pytorch/group_table.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/omissions.h"
#include "trace_schema/readers/pytorch/scopes.h"
#include "trace_schema/readers/pytorch/steps.h"

namespace commreplay::pytorch {

// The little that is kept of a run of nodes or events.
struct Observations {
  std::vector<Layer> layers;
  std::vector<Step> steps;
  std::vector<StepEvidence> step_evidence;
  // The operators that communicate without NCCL.
  std::vector<OmittedOperator> bypasses;
  // Of an execution trace.
  Scopes scopes_by_id;
  // The rest is only in files with times.
  Scopes scopes_by_time;
  std::optional<TimeSpan> host_extent;
  PackedList<HostOperator> operators;
  // The starts of all events of the host but the steps' markers and the calls to the GPU's runtime.
  PackedList<Nanos> host_events;
  DeviceActivity device;

  void CoverHostSpan(TimeSpan span);
  void AddBypass(const OperatorName& name, const Place& place);
  // Fails when there are more layers than a rank's calls may have.
  absl::Status Append(Observations&& later);
  void Shift(Nanos offset);
};

// All that a reader gathered from one process's file.
struct Recording {
  Observations seen;
  GroupTable groups;
  // Where a call ran if nothing in its layers shows it.
  std::optional<Fabric> backend;
  // The summary, the notes, and what describes the machine.
  FileRecord file;
};

// Makes calls of the layers, and a timeline if they have times.
absl::StatusOr<FileRecord> Assemble(Recording recording);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_RECORDING_H_
