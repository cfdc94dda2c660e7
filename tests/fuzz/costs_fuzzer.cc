// Feeds the readers of nccl-tests' text and JSON, of calibrations and of cluster files.

#include <cstdint>
#include <string>
#include <utility>

#include "replay/analysis/comparison/stored_comparison.h"
#include "replay/analysis/inspection.h"
#include "replay/result/nccl_tests/run.h"
#include "replay/simulate/cost_files.h"
#include "tests/fuzz/input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = commreplay::FileOfInput(data, size);
  commreplay::ReadCluster(path).IgnoreError();
  commreplay::ReadCalibration(path).IgnoreError();
  commreplay::Notes notes;
  auto runs = commreplay::ReadNcclTests({&path, 1}, notes);
  if (!runs.ok() || runs->empty()) return 0;
  commreplay::LaunchesOfNcclTests(*runs, *runs, notes).IgnoreError();
  commreplay::InspectNcclTests(*std::move(runs), notes, {});
  return 0;
}
