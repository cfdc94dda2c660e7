#include "replay/backends/gpu/cuda_driver.h"

#include <cstdlib>
#include <string>

#include "replay/backends/gpu/cuda_presence.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// The first release with cuGetProcAddress.
constexpr int kInterfaceVersion = 11030;

constexpr char kUseMpi[] = "run on a host with a GPU, or replay on the CPUs with --backend mpi";

absl::Status Start(const SharedLibrary& library) {
  const auto init = library.Find<PFN_cuInit_v2000>("cuInit");
  if (init == nullptr) return RunError("{} is not a CUDA driver", library.RealPath());
  const CUresult result = init(0);
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    return RunError(
        "no GPU can be used: {} is the CUDA Toolkit's stub, not a driver; take its folder off "
        "LD_LIBRARY_PATH and {}",
        library.RealPath(), kUseMpi);
  }
  if (result == CUDA_ERROR_NO_DEVICE) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    return RunError(
        "the CUDA driver finds no GPU{}; {}",
        visible ? fmt::format(" with CUDA_VISIBLE_DEVICES='{}'", Printable(visible)) : "", kUseMpi);
  }
  const CudaDriver names{
      .GetErrorName = library.Find<PFN_cuGetErrorName_v6000>("cuGetErrorName"),
      .GetErrorString = library.Find<PFN_cuGetErrorString_v6000>("cuGetErrorString")};
  return RunError("the CUDA driver {} does not start: {}; see whether nvidia-smi works here",
                  library.RealPath(), Message(names.Check(result, "cuInit")));
}

}  // namespace

absl::StatusOr<CudaDriver> CudaDriver::Load() {
  const absl::StatusOr<SharedLibrary> library = OpenCudaDriver();
  if (!library.ok()) {
    return RunError("no GPU can be used: the CUDA driver does not load ({}); {}",
                    Message(library.status()), kUseMpi);
  }
  CR_RETURN_IF_ERROR(Start(*library));

  CudaDriver driver{.is_mock = library->IsMock()};
  const auto get_address = library->Find<PFN_cuGetProcAddress_v11030>("cuGetProcAddress");
  const auto resolve = [&](const char* name, int version) -> void* {
    void* address = nullptr;
    const bool found =
        get_address != nullptr &&
        get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM) == CUDA_SUCCESS;
    return found ? address : nullptr;
  };
  const char* missing = nullptr;
  const auto require = [&](const char* name) {
    void* address = resolve(name, kInterfaceVersion);
    if (address == nullptr) missing = name;
    return address;
  };
#define CR_REQUIRE(name, revision) \
  driver.name = reinterpret_cast<decltype(driver.name)>(require("cu" #name));
#define CR_RESOLVE(name, revision) \
  driver.name = reinterpret_cast<decltype(driver.name)>(resolve("cu" #name, revision));
  CR_CUDA_FUNCTIONS(CR_REQUIRE)
  CR_OPTIONAL_CUDA_FUNCTIONS(CR_RESOLVE)
#undef CR_REQUIRE
#undef CR_RESOLVE
  if (missing != nullptr) {
    return RunError("the CUDA driver {} does not give {}; install a driver for CUDA 11.3 or later",
                    library->RealPath(), missing);
  }
  return driver;
}

absl::Status CudaDriver::Check(CUresult result, const char* function) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  const char* text = nullptr;
  if (GetErrorName != nullptr) GetErrorName(result, &name);
  if (GetErrorString != nullptr) GetErrorString(result, &text);
  return RunError("{} failed with {} ({}, code {})",
                  name_of != nullptr ? name_of(function + std::size("cu") - 1) : function,
                  name ? name : "an unknown error", text ? text : "no description",
                  static_cast<int>(result));
}

}  // namespace commreplay
