#include "replay/experiment/trials/variant_library.h"

#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/str_replace.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/experiment/trials/digest.h"
#include "replay/launch/launcher/launch_command.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// Open MPI 3 to 5 share it, and with it their binary interface.
constexpr std::string_view kMpiSoname = "libmpi.so.40";

std::optional<fs::path> OpenMpiIn(const fs::path& root) {
  for (const char* folder : {"", "lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu",
                             "lib/powerpc64le-linux-gnu"}) {
    for (const std::string_view name : {kMpiSoname, std::string_view("libmpi.so")}) {
      const fs::path file = root / folder / name;
      if (std::error_code absent; fs::is_regular_file(file, absent)) return file;
    }
  }
  return std::nullopt;
}

absl::StatusOr<VariantLibrary> OpenMpiAt(const fs::path& file) {
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  if (const std::optional<fs::path> mpirun = MpirunInstalledWith(real)) {
    return VariantLibrary{BackendChoice::kMpi, real.string(), *mpirun};
  }
  return InputError("{} has no bin/mpirun in a folder above it; give a whole Open MPI installation",
                    Printable(real.string()));
}

absl::StatusOr<VariantLibrary> TellByContent(const fs::path& file, BackendChoice backend) {
  std::optional<BackendChoice> kind;
  const auto look = [&](std::string_view bytes) {
    const auto has = [&](std::string_view name) {
      return memmem(bytes.data(), bytes.size(), name.data(), name.size()) != nullptr;
    };
    if (!bytes.starts_with("\177ELF")) return;
    if (has("ncclGetVersion")) {
      const bool is_rccl = backend == BackendChoice::kRccl || has("librccl.so");
      kind = is_rccl ? BackendChoice::kRccl : BackendChoice::kNccl;
    } else if (has("ompi_mpi_comm_world") && has(kMpiSoname)) {
      kind = BackendChoice::kMpi;
    }
  };
  CR_RETURN_IF_ERROR(WithFileContents(file, look));
  if (kind == BackendChoice::kMpi) return OpenMpiAt(file);
  if (kind) return VariantLibrary{*kind, file.string()};
  return InputError(
      "{} is not NCCL, RCCL or Open MPI 4 or 5; give a libnccl.so.2, librccl.so.1 or {}, or the "
      "prefix that holds one",
      Printable(file.string()), kMpiSoname);
}

// The file of a GPU library under `given`, or nothing if there is none.
absl::StatusOr<std::optional<std::string>> GpuLibraryIn(const std::string& given,
                                                        BackendChoice backend) {
  std::vector<GpuVendor> vendors;
  if (backend != BackendChoice::kRccl) vendors.push_back(GpuVendor::kNvidia);
  if (backend != BackendChoice::kNccl) vendors.push_back(GpuVendor::kAmd);
  for (const GpuVendor vendor : vendors) {
    const absl::StatusOr<std::string> file = ResolveLibrary(given, vendor);
    if (file.ok()) return std::optional(*file);
    if (const std::string message = Message(file.status());
        message.find(" copies of ") != std::string::npos) {
      return InputError("{}", absl::StrReplaceAll(message, {{"--library ", ""}}));
    }
  }
  return std::optional<std::string>();
}

std::string Joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

}  // namespace

absl::StatusOr<VariantLibrary> FindVariantLibrary(const std::string& given, BackendChoice backend) {
  std::error_code error;
  const fs::path path = fs::absolute(given, error);
  const std::optional<fs::path> mpi = OpenMpiIn(path);
  if (mpi && backend == BackendChoice::kMpi) return TellByContent(*mpi, backend);
  CR_ASSIGN_OR_RETURN(const std::optional<std::string> gpu, GpuLibraryIn(given, backend));
  if (mpi && gpu && backend == BackendChoice::kAuto) {
    return InputError("{} holds both {} and {}; give the file that you mean, or add --backend",
                      Printable(given), Printable(*gpu), Printable(mpi->string()));
  }
  if (gpu && fs::path(*gpu).is_relative()) {
    const bool is_rccl = backend == BackendChoice::kRccl || gpu->starts_with("librccl");
    return VariantLibrary{is_rccl ? BackendChoice::kRccl : BackendChoice::kNccl, *gpu};
  }
  if (gpu || mpi) return TellByContent(gpu ? fs::path(*gpu) : *mpi, backend);
  return InputError(
      "{} {}; give a libnccl.so.2, librccl.so.1 or {}, or the prefix or Python environment that "
      "holds one",
      Printable(given), fs::exists(path, error) ? "holds no library to use" : "does not exist",
      kMpiSoname);
}

Variables OpenMpiVariables(const VariantLibrary& library, const Variables& environment) {
  const auto inherited = [&](const char* name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
  };
  // Only preloading outranks a path that was built into this program.
  Variables variables = {{"LD_PRELOAD", Joined(inherited("LD_PRELOAD"), library.file)}};
  const fs::path prefix = library.mpirun.parent_path().parent_path();
  // The system's folder would shadow everything else on the user's path, such as their NCCL.
  if (prefix != "/usr") {
    variables["LD_LIBRARY_PATH"] =
        Joined(fs::path(library.file).parent_path().string(), inherited("LD_LIBRARY_PATH"));
    // This program brings the system's libxml2 along, which the prefix's hwloc may be too new for.
    if (!environment.contains("HWLOC_LIBXML")) variables["HWLOC_LIBXML"] = "0";
  }
  // An installation that was moved, as HPC-X is, finds its parts by this.
  if (prefix != "/usr" || environment.contains("OPAL_PREFIX")) {
    variables["OPAL_PREFIX"] = prefix.string();
  }
  return variables;
}

}  // namespace commreplay
