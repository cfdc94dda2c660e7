#ifndef COMMREPLAY_REPLAY_LAUNCH_TORCHRUN_H_
#define COMMREPLAY_REPLAY_LAUNCH_TORCHRUN_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/launch/launch_options.h"
#include "replay/os/child_process.h"

// Starting ranks on the nodes of a torchrun, where the Python package waits on each node and runs
// this program on the first. Its mpirun has this program for a remote shell, which hands the start
// of each daemon to the package. See docs/architecture.md#under-torchrun.

namespace commreplay {

// The first arguments with which mpirun and the package run this program.
inline constexpr std::string_view kRemoteShellArgument = "--internal-remote-shell";
inline constexpr std::string_view kDaemonArgument = "--internal-daemon";
inline constexpr std::string_view kInstallationArgument = "--internal-installation";

// Whether the package has started this process, or the daemon or mpirun that did.
bool IsUnderTorchrun();

// An error if the package has found that the nodes cannot work together, or has lost one.
absl::Status CheckTorchrunNodes();

// The same, once the package has had the time to hear why a node's ranks are gone.
absl::Status AwaitNewsOfTorchrunNodes();

// The workers that torchrun started, if the package runs this process in their place.
std::optional<int> RanksOfTorchrun();

// Gives `launch` the launcher of those nodes, if there are several.
void UseTorchrunNodes(LaunchOptions& launch);

// Whether LaunchOptions::launcher is that one. Its hosts need share no files.
bool IsTorchrunLauncher(std::string_view launcher);

ProcessCommand MpirunOnTorchrunNodes(const std::string& mpirun, Variables environment);

// What a node needs in order to start its daemon, as one line: "NODE JOB DAEMON DAEMONS PORT".
// `words` are what mpirun gives a remote shell.
absl::StatusOr<std::string> DaemonRequest(std::span<const std::string> words);

// The daemon's command for a request. Anyone may have written that, so it supplies only a name and
// numbers: the program is `daemon`, and mpirun is at `address`.
absl::StatusOr<std::vector<std::string>> DaemonCommand(const std::string& daemon,
                                                       const std::string& address,
                                                       const std::string& request);

// The whole lives of the processes that those arguments start.
absl::Status ActAsRemoteShell(std::span<const std::string> words);
absl::Status BecomeDaemon(const std::string& address, const std::string& request);
// What must be the same on all nodes, as one line.
absl::StatusOr<std::string> DescribeInstallation();

// For the processes on a node. They do nothing anywhere else.

// Has the system send SIGTERM once the package's process is gone.
void EndWithTorchrunWorker();
// Changes to the folder that this node's torchrun was started in.
absl::Status EnterTorchrunFolder();
// Keeps Open MPI's TCP traffic to the interface by which the nodes found each other, if the host
// has others and the user has not chosen. Call it before MPI_Init.
void ChooseInterfaceForMpi();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_TORCHRUN_H_
