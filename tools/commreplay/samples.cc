#include "tools/commreplay/samples.h"

#include <filesystem>
#include <set>

#include "fmt/ranges.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::StatusOr<std::string> PathOfOperand(const std::string& operand) {
  namespace fs = std::filesystem;
  constexpr std::string_view kPrefix = "sample:";
  std::error_code error;
  if (!operand.starts_with(kPrefix) || fs::exists(operand, error)) return operand;
  const fs::path folder =
      ProgramPath().parent_path().parent_path() / "share/commreplay/sample_traces";
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    if (entry.is_directory(error) && !name.starts_with("_")) names.insert(name);
  }
  const std::string name = operand.substr(kPrefix.size());
  if (names.contains(name)) return (folder / name).string();
  if (names.empty()) return InputError("no samples are in {}", Printable(folder.string()));
  return InputError("the samples are {}", fmt::join(names, ", "));
}

}  // namespace commreplay
