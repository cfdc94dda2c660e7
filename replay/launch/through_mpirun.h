#ifndef COMMREPLAY_REPLAY_LAUNCH_THROUGH_MPIRUN_H_
#define COMMREPLAY_REPLAY_LAUNCH_THROUGH_MPIRUN_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/os/environment.h"

// How a task reaches workers that cannot see the launch folder, and their reports come back: in
// the variables that mpirun exports, and on the standard error that it forwards. Both work before
// MPI has started and after it has failed.

namespace commreplay {

// `environment` is mpirun's.
void ExportTask(std::string_view bytes, Variables& environment);
// Nothing if this process was given none.
std::optional<std::string> ImportTask();

// `stream` is the standard error that the worker was started with.
bool ForwardReport(int stream, std::string_view bytes);
// Removes the reports from mpirun's standard error, and returns the whole ones in order of arrival.
std::vector<std::string> TakeForwardedReports(std::string& errors);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_THROUGH_MPIRUN_H_
