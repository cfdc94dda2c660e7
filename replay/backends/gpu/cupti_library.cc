#include "replay/backends/gpu/cupti_library.h"

#include <cstdlib>
#include <filesystem>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> FileNames() {
  std::vector<std::string> names = {"libcupti.so.13", "libcupti.so.12"};
  // Until CUDA 12, each release had a name of its own.
  for (int minor = 8; minor >= 0; --minor) names.push_back(fmt::format("libcupti.so.11.{}", minor));
  names.emplace_back("libcupti.so");
  return names;
}

void AddFolder(const fs::path& folder, std::vector<std::string>& candidates) {
  for (const std::string& name : FileNames()) {
    std::error_code ignored;
    if (fs::exists(folder / name, ignored)) return candidates.push_back(folder / name);
  }
}

void AddToolkit(const fs::path& root, std::vector<std::string>& candidates) {
  for (const char* folder : {"extras/CUPTI/lib64", "lib64", "lib"}) {
    AddFolder(root / folder, candidates);
  }
}

}  // namespace

std::vector<std::string> CuptiCandidates(const std::string& nccl_path, bool installed) {
  std::vector<std::string> candidates;
  const fs::path beside = fs::path(nccl_path).parent_path();
  AddFolder(beside, candidates);
  // NVIDIA's wheels have nvidia/nccl/lib, and CUPTI in a sibling of nccl.
  for (const char* folder : {"cu13/lib", "cuda_cupti/lib"}) {
    AddFolder(beside.parent_path().parent_path() / folder, candidates);
  }
  if (installed) {
    for (const std::string& name : FileNames()) candidates.push_back(name);
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') AddToolkit(root, candidates);
  }
  if (installed) AddToolkit("/usr/local/cuda", candidates);
  return candidates;
}

absl::StatusOr<cupti::Functions> BindCupti(const SharedLibrary& library) {
  cupti::Functions functions;
  const char* missing = nullptr;
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = library.Find<Function>(name);
    if (function == nullptr) missing = name;
  };
#define CR_BIND(name, ...) bind(functions.name, "cupti" #name);
  CR_CUPTI_FUNCTIONS(CR_BIND)
#undef CR_BIND
  if (missing != nullptr) return RunError("it lacks {}", missing);
  uint32_t version = 0;
  CR_RETURN_IF_ERROR(CheckCupti(functions, functions.GetVersion(&version), "cuptiGetVersion"));
  if (version < cupti::kFirstVersion || version >= cupti::kFirstUnknownVersion) {
    return RunError("its version, {}, is not one of CUDA 11 to 13", version);
  }
  return functions;
}

absl::Status CheckCupti(const cupti::Functions& functions, cupti::Result result,
                        const char* function) {
  if (result == cupti::kSuccess) return absl::OkStatus();
  const char* text = nullptr;
  functions.GetResultString(result, &text);
  return RunError("{} failed with {} (code {})", function, text ? text : "an unknown error",
                  result);
}

}  // namespace commreplay
