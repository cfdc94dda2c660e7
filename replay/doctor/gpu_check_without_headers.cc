#include "replay/doctor/survey.h"

namespace commreplay {

void CheckGpu(int /*local_rank*/, Survey& survey) {
  survey.findings.push_back(
      {Topic::kGpus, Health::kProblem,
       "there is a GPU, but this build was made without the CUDA and NCCL headers",
       "run tools/fetch-gpu-headers and build again, or replay with --backend mpi"});
}

}  // namespace commreplay
