#include "replay/coordinator/mca_parameters.h"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

// This asks the registry that lies under MPI_T, through the two functions that ompi_info uses.
// MPI_T itself does not say where a value came from, and MPI_T_init_thread loads every component
// that is installed, which takes 0.3 s and leaves the process unlike one that did not ask.

namespace commreplay {
namespace {

using CountFunction = int (*)();
using DumpFunction = int (*)(int index, char*** lines, int format);
constexpr int kParsable = 1;

// Empty for a parameter whose component has been closed.
std::vector<std::string> Dump(DumpFunction dump, int index) {
  char** lines = nullptr;
  if (dump(index, &lines, kParsable) != 0 || lines == nullptr) return {};
  std::vector<std::string> copies;
  for (char** line = lines; *line != nullptr; ++line) {
    copies.emplace_back(*line);
    std::free(*line);
  }
  std::free(static_cast<void*>(lines));
  return copies;
}

// A line is "mca:FRAMEWORK:COMPONENT:param:NAME:FIELD:TEXT".
void AddLine(const std::string& line, McaParameters& parameters) {
  const std::vector<absl::string_view> parts = absl::StrSplit(line, absl::MaxSplits(':', 6));
  if (parts.size() != 7) return;
  McaParameter& parameter = parameters[std::string(parts[4])];
  const absl::string_view field = parts[5];
  absl::string_view text = parts[6];
  if (field == "value") {
    // Quoted if it holds a colon.
    if (absl::ConsumePrefix(&text, "\"")) absl::ConsumeSuffix(&text, "\"");
    parameter.value = std::string(text);
  } else if (field == "type") {
    parameter.type = std::string(text);
  } else if (field == "source") {
    parameter.is_default = text == "default";
    // "file (PATH:LINE)".
    if (absl::ConsumePrefix(&text, "file (")) {
      parameter.file = std::string(text.substr(0, text.rfind(':')));
    }
  } else if (field == "enumerator" && absl::ConsumePrefix(&text, "value:")) {
    const std::pair<std::string, std::string> word = absl::StrSplit(text, absl::MaxSplits(':', 1));
    parameter.words.insert(word);
  }
}

}  // namespace

McaParameters ReadMcaParameters() {
  const auto count = reinterpret_cast<CountFunction>(dlsym(RTLD_DEFAULT, "mca_base_var_get_count"));
  const auto dump = reinterpret_cast<DumpFunction>(dlsym(RTLD_DEFAULT, "mca_base_var_dump"));
  McaParameters parameters;
  if (count == nullptr || dump == nullptr) return parameters;
  for (int index = 0; index < count(); ++index) {
    for (const std::string& line : Dump(dump, index)) AddLine(line, parameters);
  }
  return parameters;
}

}  // namespace commreplay
