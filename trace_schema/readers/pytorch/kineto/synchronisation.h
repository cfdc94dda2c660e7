#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_SYNCHRONISATION_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_SYNCHRONISATION_H_

#include <span>
#include <vector>

#include "trace_schema/readers/pytorch/kineto/device_activity.h"

// The runtime calls that order work. In both functions the activity's runtime calls and sync
// details are sorted by correlation.

namespace commreplay::pytorch {

// Adds the event records, stream waits and host syncs, with all that `cuda_sync` events and the
// capture's marks say of them, and sets each call's `on_callers_stream`. The kernels must have been
// given to `calls` and `timeline`.
void AddSynchronisation(const DeviceActivity& activity, std::vector<FoldedCall>& calls,
                        Timeline& timeline);

// Adds a host sync for each run of queries in which a thread may have waited for an event.
// `operators` is sorted by start.
void AddPolls(const DeviceActivity& activity, const PackedList<HostOperator>& operators,
              Timeline& timeline);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_SYNCHRONISATION_H_
