// A hand-written loop of blocking all-reduces: mpi_loop PASSES BYTES CALLS [BYTES CALLS]...
// Prints a line for each iteration but the first, with the nanoseconds that a call of each size
// took.

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

struct Series {
  int bytes = 0;
  int calls = 0;
  double nanos_a_call = 0;
};

void Time(Series& series, void* buffer) {
  const int count = series.bytes / static_cast<int>(sizeof(float));
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < series.calls; ++call) {
    MPI_Allreduce(MPI_IN_PLACE, buffer, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  series.nanos_a_call = taken.count() / series.calls;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || argc % 2 != 0) {
    std::fputs("usage: mpi_loop PASSES BYTES CALLS [BYTES CALLS]...\n", stderr);
    return 2;
  }
  const int passes = std::atoi(argv[1]);
  std::vector<Series> all;
  for (int i = 2; i < argc; i += 2) all.push_back({std::atoi(argv[i]), std::atoi(argv[i + 1])});

  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // Whole pages, zeroed before each iteration, as a replay has them.
  const size_t size = std::ranges::max(all, {}, &Series::bytes).bytes;
  void* buffer = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (buffer == MAP_FAILED) return MPI_Abort(MPI_COMM_WORLD, 3);
  for (int pass = 0; pass <= passes; ++pass) {
    std::memset(buffer, 0, size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (Series& series : all) Time(series, buffer);
    if (pass == 0 || rank != 0) continue;
    for (const Series& series : all) std::printf("%.1f ", series.nanos_a_call);
    std::puts("");
  }
  return MPI_Finalize();
}
