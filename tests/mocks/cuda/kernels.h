#ifndef COMMREPLAY_TESTS_MOCKS_CUDA_KERNELS_H_
#define COMMREPLAY_TESTS_MOCKS_CUDA_KERNELS_H_

#include <string>

#include "tests/mocks/cuda/device.h"

namespace commreplay::mocks {

// What the back end's kernel of that name does. The mock cannot run PTX.
Work KernelWork(const std::string& name, unsigned blocks, unsigned threads, void** parameters);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_CUDA_KERNELS_H_
