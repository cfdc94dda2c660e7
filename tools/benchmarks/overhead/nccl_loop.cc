// Makes directly the calls that a replay makes for a timed all-reduce: nccl_loop CALLS
// It runs only on the libraries that do nothing, which also time it.

#include <cuda.h>
#include <nccl.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: nccl_loop CALLS\n", stderr);
    return 2;
  }
  for (int left = std::atoi(argv[1]); left > 0; --left) {
    if (cuEventRecord(nullptr, nullptr) != CUDA_SUCCESS ||
        ncclAllReduce(nullptr, nullptr, 2, ncclFloat32, ncclSum, nullptr, nullptr) != ncclSuccess ||
        cuEventRecord(nullptr, nullptr) != CUDA_SUCCESS) {
      return 3;
    }
  }
  return ncclCommDestroy(nullptr) == ncclSuccess ? 0 : 3;
}
