// Feeds the readers of tuner rules, variants, search spaces, the libraries' settings files, and the
// log and topology that NCCL writes during a run.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "replay/backends/mpi/settings/mca_settings.h"
#include "replay/backends/nccl/calls/log_lines.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/experiment/regress/bug_report/public_dumps.h"
#include "replay/experiment/trials/variant.h"
#include "replay/experiment/tune/space.h"
#include "tests/fuzz/input_file.h"

namespace commreplay {
namespace {

void Read(const SettingsFile& file) {
  const std::vector<TunerRule> rules = ParseTunerRules(file.text).rules;
  if (ParseTunerRules(FormatTunerRules(rules)).rules != rules) std::abort();

  ReadVariantsFile(file.path).IgnoreError();
  std::vector<Factor> factors;
  AddSpaceFile(file.path, factors).IgnoreError();

  // Releases read the file differently.
  for (const NcclRelease release : {NcclRelease{2, 18, 3}, kNewestKnownNccl}) {
    VetNcclSettings({}, {&file, 1}, {.release = release});
  }
  VetMcaSettings({}, {&file, 1}, {{"btl_vader_eager_limit", {"4096", "size_t"}}}, std::nullopt);

  PublicTopologyOf(file.text).IgnoreError();
  PublicLogOf(file.text);
  LogFacts facts;
  for (const auto line : absl::StrSplit(file.text, '\n')) ReadLogLine(std::string(line), facts);
}

}  // namespace
}  // namespace commreplay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  commreplay::Read({commreplay::FileOfInput(data, size), std::string(data, data + size)});
  return 0;
}
