// Preloaded into each rank, this watches it through MPI's profiling interface and /proc, and leaves
// RANK_PROBE_FOLDER/RANK.json when the rank exits. speed/probed_ranks.py describes the keys.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fmt/format.h"
#include "fmt/ranges.h"

namespace {

using Clock = std::chrono::steady_clock;

// Looking at rank 0's queue slows it down.
constexpr int kReceivesPerLook = 16;

int64_t OwnFigure(const char* file, std::string_view key) {
  std::ifstream text(std::string("/proc/self/") + file);
  std::string word;
  while (text >> word && word != key) {
  }
  int64_t figure = 0;
  text >> figure;
  return figure;
}

double PeakMebibytes() { return static_cast<double>(OwnFigure("status", "VmHWM:")) / 1024; }

int CountSockets() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (std::error_code closed; entry.is_socket(closed)) ++count;
  }
  return count;
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::vector<int> WorldRanksOf(MPI_Group group) {
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> own(size);
  std::iota(own.begin(), own.end(), 0);
  std::vector<int> ranks(size);
  MPI_Group world = MPI_GROUP_NULL;
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, size, own.data(), world, ranks.data());
  PMPI_Group_free(&world);
  return ranks;
}

class Probe {
 public:
  ~Probe() {
    const char* folder = std::getenv("RANK_PROBE_FOLDER");
    if (!left_mpi_ || folder == nullptr) return;
    std::ofstream(fmt::format("{}/{}.json", folder, rank_)) << fmt::format(
        R"({{"bytes_read": {}, "sockets": {}, "run_peak_mib": {}, "peak_mib": {}, )"
        R"("gather_seconds": {}, "report_seconds": {}, "most_waiting": {}, "groups": {}, )"
        R"("other_communicators": {}, "marks_sent_to": {}}})",
        bytes_read_, sockets_, run_peak_, PeakMebibytes(), gather_seconds_,
        SecondsSince(*left_mpi_), most_waiting_, groups_, other_communicators_, marks_sent_to_);
  }

  void OnGroup(MPI_Group group) { groups_.push_back(WorldRanksOf(group)); }
  void OnOtherCommunicator() { ++other_communicators_; }

  void OnSend(const void* data, int count, MPI_Datatype type, int to) {
    if (mark_ == nullptr || type != MPI_BYTE) return;
    const std::string_view bytes(static_cast<const char*>(data), count);
    for (size_t at = bytes.find(mark_); at != std::string::npos; at = bytes.find(mark_, at + 1)) {
      marks_sent_to_.push_back(to);
    }
  }

  void OnReceive(MPI_Comm comm) {
    if (!groups_.empty() && !gathering_since_) gathering_since_ = Clock::now();
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    if (!watches_queue_ || rank_ != 0 || receives_++ % kReceivesPerLook != 0) return;
    int size = 0;
    PMPI_Comm_size(comm, &size);
    int waiting = 0;
    for (int source = 1; source < size; ++source) {
      int has_sent = 0;
      PMPI_Iprobe(source, MPI_ANY_TAG, comm, &has_sent, MPI_STATUS_IGNORE);
      waiting += has_sent;
    }
    most_waiting_ = std::max(most_waiting_, waiting);
  }

  void OnBarrier() {
    if (gathering_since_) gather_seconds_ += SecondsSince(*gathering_since_);
    gathering_since_.reset();
  }

  void OnFinalize() {
    OnBarrier();
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    bytes_read_ = OwnFigure("io", "rchar:");
    sockets_ = CountSockets();
    run_peak_ = PeakMebibytes();
  }

  void OnFinalized() { left_mpi_ = Clock::now(); }

 private:
  const char* const mark_ = std::getenv("RANK_PROBE_MARK");
  const bool watches_queue_ = std::getenv("RANK_PROBE_QUEUE") != nullptr;

  int rank_ = 0;
  int64_t receives_ = 0;
  int64_t bytes_read_ = 0;
  int sockets_ = 0;
  double run_peak_ = 0;
  double gather_seconds_ = 0;
  int most_waiting_ = 0;
  std::vector<std::vector<int>> groups_;
  int other_communicators_ = 0;
  std::vector<int> marks_sent_to_;
  std::optional<Clock::time_point> gathering_since_;
  std::optional<Clock::time_point> left_mpi_;
};

Probe probe;

}  // namespace

extern "C" {

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* created) {
  probe.OnGroup(group);
  return PMPI_Comm_create_group(comm, group, tag, created);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* created) {
  probe.OnOtherCommunicator();
  return PMPI_Comm_create(comm, group, created);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* created) {
  probe.OnOtherCommunicator();
  return PMPI_Comm_dup(comm, created);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* created) {
  probe.OnOtherCommunicator();
  return PMPI_Comm_split(comm, color, key, created);
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  probe.OnSend(buf, count, datatype, dest);
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  probe.OnSend(buf, count, datatype, dest);
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  probe.OnReceive(comm);
  return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  probe.OnBarrier();
  return PMPI_Ibarrier(comm, request);
}

int MPI_Finalize() {
  probe.OnFinalize();
  const int code = PMPI_Finalize();
  probe.OnFinalized();
  return code;
}
}
