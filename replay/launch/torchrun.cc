#include "replay/launch/torchrun.h"

#include <arpa/inet.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "replay/coordinator/mpi_installation.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/launch/launcher.h"
#include "replay/launch/network/host_network.h"
#include "replay/os/elf_file.h"
#include "replay/os/host_resources.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The package sets these; see tools/python/commreplay/_torchrun.py. On the first node: each node's
// workers, as in "8,8"; the pipe that takes requests; and a file that is empty until it says
// "unfit MESSAGE" or "lost MESSAGE" of the nodes.
constexpr char kWorkersVariable[] = "COMMREPLAY_TORCHRUN_WORKERS";
constexpr char kRequestsVariable[] = "COMMREPLAY_TORCHRUN_REQUESTS";
constexpr char kFaultVariable[] = "COMMREPLAY_TORCHRUN_FAULT";
// On every node: its working folder, and its own address.
constexpr char kFolderVariable[] = "COMMREPLAY_TORCHRUN_FOLDER";
constexpr char kAddressVariable[] = "COMMREPLAY_TORCHRUN_ADDRESS";

constexpr char kTorchrunLauncher[] = "{torchrun} ";
// The names that mpirun is given for the other nodes. Only the remote shell reads them.
constexpr char kNodePrefix[] = "torchrun-node-";
// Their numbers have five digits, and Open MPI squares their count in an int.
constexpr int kMostNodes = 40000;
constexpr int kLargestPort = 65535;
constexpr size_t kLongestJobName = 255;

std::vector<int> WorkersByNode(const Variables& environment) {
  std::vector<int> counts;
  const std::string list = TextIn(environment, kWorkersVariable);
  for (const absl::string_view text : absl::StrSplit(list, ',')) {
    if (!absl::SimpleAtoi(text, &counts.emplace_back())) return {};
  }
  return counts;
}

// The word after `name`, without the quotes that it has for a shell.
std::string ParameterIn(std::span<const std::string> words, std::string_view name) {
  const auto found = std::ranges::find(words, name);
  if (words.end() - found < 2) return "";
  return std::string(absl::StripSuffix(absl::StripPrefix(*std::next(found), "\""), "\""));
}

bool IsNumberUpTo(const std::string& text, int64_t most) {
  int64_t number = 0;
  return std::ranges::all_of(text, absl::ascii_isdigit) && absl::SimpleAtoi(text, &number) &&
         number >= 1 && number <= most;
}

// A number in Open MPI 4, and "prterun-HOST-1234@0" in 5. It goes into the name of a folder.
bool IsJobName(const std::string& text) {
  const auto is_allowed = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("-_.@", letter);
  };
  return !text.empty() && text.size() <= kLongestJobName && absl::ascii_isalnum(text.front()) &&
         std::ranges::all_of(text, is_allowed);
}

absl::StatusOr<fs::path> FindDaemon() {
  CR_RETURN_IF_ERROR(LoadMpi());
  const char* name = IsOpenMpi5OrLater() ? "prted" : "orted";
  const fs::path beside = fs::path(MatchingMpirun()).replace_filename(name);
  if (access(beside.c_str(), X_OK) == 0) return beside;
  // Distributions package Open MPI 5's runtime apart.
  if (const std::optional<fs::path> found = FindProgram(ReadEnvironment(), name)) return *found;
  return InputError("{} has no {} beside its mpirun or in PATH", MpiLibraryVersion(), name);
}

// Open MPI refuses a list of interfaces to include beside one to exclude.
bool UserChoosesInterfaces(const Variables& environment) {
  if (environment.contains("OMPI_MCA_btl_tcp_if_include") ||
      environment.contains("OMPI_MCA_btl_tcp_if_exclude")) {
    return true;
  }
  for (const fs::path& path : McaParameterFiles(environment, MatchingMpirun())) {
    std::ifstream file(path);
    for (std::string line; std::getline(file >> std::ws, line);) {
      if (line.starts_with("btl_tcp_if_")) return true;
    }
  }
  return false;
}

}  // namespace

bool IsUnderTorchrun() { return std::getenv(kFolderVariable) != nullptr; }

absl::Status CheckTorchrunNodes() {
  const char* file = std::getenv(kFaultVariable);
  const std::string fault = file == nullptr ? "" : ReadFile(file).value_or("");
  if (fault.empty()) return absl::OkStatus();
  const std::pair<std::string, std::string> parts = absl::StrSplit(fault, absl::MaxSplits(' ', 1));
  const std::string message = Printable(parts.second);
  return parts.first == "lost" ? WithCode(ErrorCode::kRankLost, RunError("{}", message))
                               : InputError("{}", message);
}

absl::Status AwaitNewsOfTorchrunNodes() {
  // It looks once a second.
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  return CheckTorchrunNodes();
}

std::optional<int> RanksOfTorchrun() {
  const std::vector<int> counts = WorkersByNode(ReadEnvironment());
  if (counts.empty()) return std::nullopt;
  return std::accumulate(counts.begin(), counts.end(), 0);
}

void UseTorchrunNodes(LaunchOptions& launch) {
  const Variables environment = ReadEnvironment();
  // With the counts, so that an experiment resumes only on nodes of the same sizes.
  if (WorkersByNode(environment).size() > 1)
    launch.launcher = kTorchrunLauncher + TextIn(environment, kWorkersVariable);
}

bool IsTorchrunLauncher(std::string_view launcher) {
  return launcher.starts_with(kTorchrunLauncher);
}

ProcessCommand MpirunOnTorchrunNodes(const std::string& mpirun, Variables environment) {
  const std::vector<int> counts = WorkersByNode(environment);
  std::string hosts;
  for (size_t node = 0; node < counts.size(); ++node) {
    hosts += node == 0 ? fmt::format("localhost:{}", counts[node])
                       : fmt::format(",{}{:05}:{}", kNodePrefix, node, counts[node]);
  }
  if (!counts.empty()) YieldIfCrowded(counts.front(), environment);
  // mpirun splits this at spaces and colons, which the program's own path may hold.
  const std::string shell = fmt::format("/proc/{}/exe {}", getpid(), kRemoteShellArgument);
  // With a radix this large, the daemons connect to mpirun alone, and not to each other.
  const std::string radix = std::to_string(counts.size());
  const Variables of_release = IsOpenMpi5OrLater()
                                   ? Variables{{"PRTE_MCA_plm", "ssh"},
                                               {"PRTE_MCA_plm_ssh_agent", shell},
                                               {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
                                               {"PRTE_MCA_rml_base_radix", radix},
                                               {"PRTE_MCA_prte_do_not_resolve", "1"}}
                                   : Variables{{"OMPI_MCA_plm", "rsh"},
                                               {"OMPI_MCA_plm_rsh_agent", shell},
                                               {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
                                               {"OMPI_MCA_routed_radix", radix},
                                               {"OMPI_MCA_if_base_do_not_resolve", "1"}};
  for (const auto& [name, value] : of_release) environment[name] = value;
  return {{mpirun, "-n", std::to_string(std::accumulate(counts.begin(), counts.end(), 0)), "--host",
           hosts, "--map-by", "slot", "--bind-to", "none", "--wdir", "/"},
          std::move(environment)};
}

absl::StatusOr<std::string> DaemonRequest(std::span<const std::string> words) {
  // mpirun leaves it to a shell to split some of them.
  std::vector<std::string> split;
  for (const std::string& word : words) {
    for (const absl::string_view part : absl::StrSplit(word, ' ', absl::SkipEmpty()))
      split.emplace_back(part);
  }
  const auto node = std::ranges::find_if(
      split, [](const std::string& word) { return word.starts_with(kNodePrefix); });
  // "JOB.0;tcp://10.0.0.1,172.17.0.1:PORT", which Open MPI 5 follows with the networks' masks.
  const std::string uri = ParameterIn(split, "orte_hnp_uri") + ParameterIn(split, "prte_hnp_uri");
  const size_t addresses = uri.find("tcp://");
  if (node == split.end() || addresses == std::string::npos) {
    return RunError("{} started a daemon in a way that is not understood", MpiLibraryVersion());
  }
  const std::vector<std::string> parts =
      absl::StrSplit(uri.substr(addresses), absl::ByAnyChar(":;"));
  return fmt::format("{} {}{} {} {} {}", node->substr(std::strlen(kNodePrefix)),
                     ParameterIn(split, "ess_base_jobid"), ParameterIn(split, "ess_base_nspace"),
                     ParameterIn(split, "ess_base_vpid"), ParameterIn(split, "ess_base_num_procs"),
                     parts.size() > 2 ? parts[2] : "");
}

absl::StatusOr<std::vector<std::string>> DaemonCommand(const std::string& daemon,
                                                       const std::string& address,
                                                       const std::string& request) {
  const std::vector<std::string> fields = absl::StrSplit(request, ' ');
  in_addr parsed{};
  if (fields.size() != 5 || !IsJobName(fields[1]) || !IsNumberUpTo(fields[2], kMostNodes) ||
      !IsNumberUpTo(fields[3], kMostNodes) || !IsNumberUpTo(fields[4], kLargestPort) ||
      inet_pton(AF_INET, address.c_str(), &parsed) != 1) {
    return InputError("torchrun's store holds no sound request for a daemon, so none was started");
  }
  const std::string& job = fields[1];
  const std::string uri = fmt::format("{}.0;tcp://{}:{}", job, address, fields[4]);
  // Open MPI 4 wants a name for each daemon's node, and the daemons that they stand for.
  const int daemons = std::stoi(fields[3]);
  const std::string nodes = fmt::format("{}[5:0-{}]@0({})", kNodePrefix, daemons - 1, daemons);
  const bool is_prted = daemon.ends_with("prted");
  Variables parameters = {
      {"ess", "env"}, {"ess_base_vpid", fields[2]}, {"ess_base_num_procs", fields[3]}};
  parameters.merge(is_prted ? Variables{{"ess_base_nspace", job},
                                        {"prte_hnp_uri", uri + ":32"},
                                        {"plm_ssh_no_tree_spawn", "1"},
                                        {"rml_base_radix", fields[3]},
                                        {"prte_do_not_resolve", "1"}}
                            : Variables{{"ess_base_jobid", job},
                                        {"orte_hnp_uri", uri},
                                        {"orte_node_regex", nodes},
                                        {"plm_rsh_no_tree_spawn", "1"},
                                        {"routed_radix", fields[3]},
                                        {"if_base_do_not_resolve", "1"}});
  std::vector<std::string> words = {daemon};
  if (is_prted) words.emplace_back("--allow-run-as-root");
  for (const auto& [name, value] : parameters)
    words.insert(words.end(), {is_prted ? "--prtemca" : "-mca", name, value});
  return words;
}

absl::Status ActAsRemoteShell(std::span<const std::string> words) {
  CR_ASSIGN_OR_RETURN(const std::string request, DaemonRequest(words));
  // One short write, so the requests for many nodes do not mix.
  if (std::ofstream(TextIn(ReadEnvironment(), kRequestsVariable)) << request + "\n" << std::flush)
    return absl::OkStatus();
  return RunError("cannot hand a daemon's start to torchrun's worker");
}

absl::Status BecomeDaemon(const std::string& address, const std::string& request) {
  EndWithTorchrunWorker();
  CR_ASSIGN_OR_RETURN(const fs::path daemon, FindDaemon());
  CR_ASSIGN_OR_RETURN(const std::vector<std::string> words,
                      DaemonCommand(daemon.string(), address, request));
  for (const auto& [name, value] : OpenMpiDefaults())
    setenv(name.c_str(), value.c_str(), /*overwrite=*/0);
  return ReplaceProgram(words);
}

absl::StatusOr<std::string> DescribeInstallation() {
  CR_RETURN_IF_ERROR(FindDaemon().status());
  return fmt::format("{} (build {:.8}) with {}", ProgramPath().string(),
                     ElfFile(ProgramPath()).BuildIdentity(), MpiLibraryVersion());
}

void EndWithTorchrunWorker() {
  if (IsUnderTorchrun()) prctl(PR_SET_PDEATHSIG, SIGTERM);
}

absl::Status EnterTorchrunFolder() {
  const char* folder = std::getenv(kFolderVariable);
  if (folder == nullptr || chdir(folder) == 0) return absl::OkStatus();
  return RunError("cannot enter {}: {}", Printable(folder), std::strerror(errno));
}

void ChooseInterfaceForMpi() {
  const Variables environment = ReadEnvironment();
  if (!environment.contains(kAddressVariable)) return;
  const std::vector<InterfaceAddress> all = ReadHostNetwork().addresses;
  const auto own =
      std::ranges::find(all, environment.at(kAddressVariable), &InterfaceAddress::address);
  if (own == all.end()) return;
  const auto is_other = [&](const InterfaceAddress& one) {
    return one.interface != own->interface;
  };
  if (std::ranges::any_of(all, is_other) && !UserChoosesInterfaces(environment))
    setenv("OMPI_MCA_btl_tcp_if_include", own->interface.c_str(), /*overwrite=*/1);
}

}  // namespace commreplay
