// A rank that commits the fault that its argument names. tools/sanitize requires a report of each,
// so that neither a suppression nor the launcher can hide one in the real ranks.

#include <mpi.h>

#include <limits>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::string_view fault = argc > 1 ? argv[1] : "";
  MPI_Init(nullptr, nullptr);
  volatile int number = std::numeric_limits<int>::max();
  // NOLINTBEGIN
  if (fault == "heap-buffer-overflow") number = std::vector<int>(1).data()[1];
  if (fault == "signed-integer-overflow") number = number + 1;
  if (fault == "leak") std::thread([] { new std::vector<int>(1); }).join();
  if (fault == "race") {
    const std::jthread other([&] { number = 1; });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    number = 2;
  }
  // NOLINTEND
  MPI_Finalize();
}
