#ifndef COMMREPLAY_TESTS_DOUBLES_CUDA_KERNELS_H_
#define COMMREPLAY_TESTS_DOUBLES_CUDA_KERNELS_H_

#include <string>

#include "tests/doubles/cuda/device.h"

namespace commreplay::doubles {

// What the back end's kernel of that name does. The double cannot run PTX.
Work KernelWork(const std::string& name, unsigned blocks, unsigned threads, void** parameters);

}  // namespace commreplay::doubles

#endif  // COMMREPLAY_TESTS_DOUBLES_CUDA_KERNELS_H_
