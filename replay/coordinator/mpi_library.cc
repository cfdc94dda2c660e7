#include "replay/coordinator/mpi_library.h"

#include <dlfcn.h>
#include <mpi.h>

#include "trace_schema/model/status.h"

namespace commreplay {

static_assert(MPI_SUCCESS == 0);

std::filesystem::path MpiLibraryPath() {
  // A profiler may stand in for MPI_Init, but not for this.
  const void* symbol = dlsym(RTLD_DEFAULT, "PMPI_Init");
  Dl_info info{};
  if (symbol == nullptr || dladdr(symbol, &info) == 0) return {};
  std::error_code error;
  return std::filesystem::canonical(info.dli_fname, error);
}

std::string MpiLibraryVersion() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  const std::string version(text);
  return version.substr(0, version.find_first_of(",\n"));
}

absl::Status MpiFailure(int code, std::string_view doing) {
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  return RunError("MPI failed in {}: {}", doing, static_cast<const char*>(text));
}

}  // namespace commreplay
