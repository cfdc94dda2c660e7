// The least that a launcher can start.

#include <mpi.h>

int main() {
  MPI_Init(nullptr, nullptr);
  return MPI_Finalize();
}
