#include "replay/coordinator/mpi_wait.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "replay/coordinator/mpi_library.h"
#include "trace_schema/model/status.h"

namespace commreplay::mpi {

absl::Status ExchangeStatus(int code) { return MpiStatus(code, "an exchange between the ranks"); }

absl::StatusOr<bool> WaitGently(MPI_Request& request, std::optional<Nanos> patience,
                                MPI_Status* outcome) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    int done = 0;
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Test(&request, &done, outcome)));
    if (done) return true;
    const Nanos waited = std::chrono::steady_clock::now() - start;
    if (patience && waited > *patience) return false;
    if (waited < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Nanos>(waited / 16, 1ms));
    }
  }
}

}  // namespace commreplay::mpi
