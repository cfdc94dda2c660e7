#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_INSTALLATION_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_INSTALLATION_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "replay/os/environment.h"

// Where the files of an Open MPI are. Nothing here loads or runs one.

namespace commreplay {

// Open MPI 3 to 5 share it, and with it their binary interface.
inline constexpr char kMpiSoname[] = "libmpi.so.40";

// By any of its names, such as mpiexec or mpirun.openmpi.
bool IsMpirun(const std::filesystem::path& program);

// The library in a prefix, or in that very folder.
std::optional<std::filesystem::path> OpenMpiIn(const std::filesystem::path& root);

std::optional<std::filesystem::path> MpirunInstalledWith(const std::filesystem::path& library);

// The files of parameters that the Open MPI of `mpirun` reads, whether or not they exist.
std::vector<std::filesystem::path> McaParameterFiles(const Variables& environment,
                                                     const std::filesystem::path& mpirun);

// What tells a process where its Open MPI may be.
struct MpiSearch {
  Variables environment;
  std::filesystem::path program;
  // The mpirun or daemon that started it as a rank, if any.
  std::filesystem::path launcher;
  // Where distributions install it.
  std::vector<std::filesystem::path> system_prefixes = {"/usr/local", "/usr", "/usr/lib64/openmpi"};
};

MpiSearch MpiSearchOfThisProcess();

// The libraries to try, in the order that docs/install.md gives.
std::vector<std::filesystem::path> OpenMpiCandidates(const MpiSearch& search);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_INSTALLATION_H_
