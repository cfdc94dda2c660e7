#include "replay/coordinator/control_plane.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "replay/coordinator/mpi_api.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/coordinator/rank_tree.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using mpi::ExchangeStatus;
using mpi::WaitWithoutSpinning;

// Messages go in pieces of this size, because counts are ints.
constexpr size_t kPieceBytes = size_t{1} << 30;
constexpr int kExchangeTag = 0;
constexpr int kTreeTag = 1;
constexpr int kClockTag = 2;
// The quickest of this many round trips gives a clock offset.
constexpr int kClockRoundTrips = 16;

int64_t NowInNanos() { return Nanos(Clock::now().time_since_epoch()).count(); }

// Makes `text` on every rank what it is on `root`.
absl::Status BroadcastText(std::string& text, int root, MPI_Comm comm) {
  uint64_t size = text.size();
  CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Bcast(&size, 1, MPI_UINT64_T, root, comm)));
  text.resize(size);
  for (size_t at = 0; at < size; at += kPieceBytes) {
    const int count = static_cast<int>(std::min(kPieceBytes, size - at));
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Bcast(text.data() + at, count, MPI_BYTE, root, comm)));
  }
  return absl::OkStatus();
}

class MpiControlPlane final : public ControlPlane {
 public:
  ~MpiControlPlane() override {
    // `host_word_` stays mapped: a thread that outlives MPI may be reading it.
    for (MPI_Comm* comm : {&all_, &agreement_, &host_}) {
      if (*comm != MPI_COMM_NULL) MPI_Comm_free(comm);
    }
    MPI_Finalize();
  }

  absl::Status Connect() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Comm_dup(MPI_COMM_WORLD, &all_)));
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Comm_dup(MPI_COMM_WORLD, &agreement_)));
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host_)));
    tree_.emplace(all_, kTreeTag);
    MPI_Comm_rank(host_, &local_rank_);
    MPI_Comm_size(host_, &local_size_);
    if (local_size_ < size_) CR_RETURN_IF_ERROR(FindLeaders());
    CoreSet cores = AllowedCores();
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof(cores), MPI_BYTE, MPI_BOR, host_)));
    host_cores_ = UsableCores(cores);
    CR_ASSIGN_OR_RETURN(void* word, ShareMemory(sizeof(*host_word_)));
    host_word_ = static_cast<std::atomic<int64_t>*>(word);
    return absl::OkStatus();
  }

  GlobalRank rank() const override { return GlobalRank(rank_); }
  int world_size() const override { return size_; }
  int local_rank() const override { return local_rank_; }
  int local_size() const override { return local_size_; }
  int host_count() const override { return static_cast<int>(other_leaders_.size()) + 1; }
  int host_cores() const override { return host_cores_; }
  std::atomic<int64_t>* host_word() override { return host_word_; }

  absl::Status Barrier() override {
    CR_RETURN_IF_ERROR(BeginBarrier());
    return WaitWithoutSpinning(barrier_, std::nullopt).status();
  }

  absl::Status BeginBarrier() override { return ExchangeStatus(MPI_Ibarrier(all_, &barrier_)); }

  absl::StatusOr<bool> BarrierFinished() override {
    int done = 0;
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Test(&barrier_, &done, MPI_STATUS_IGNORE)));
    return done != 0;
  }

  absl::StatusOr<std::vector<std::string>> Exchange(
      const std::vector<std::string>& to_each) override {
    if (to_each.size() != size_) {
      return RunError("{} messages were given for {} ranks", to_each.size(), size_);
    }
    CR_RETURN_IF_ERROR(Barrier());
    std::vector<uint64_t> sent_sizes;
    for (const std::string& bytes : to_each) sent_sizes.push_back(bytes.size());
    std::vector<uint64_t> sizes(size_);
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Alltoall(sent_sizes.data(), 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, all_)));
    std::vector<std::string> received(size_);
    std::vector<MPI_Request> requests;
    const auto post = [&](auto function, auto* data, size_t size, int peer) {
      for (size_t at = 0; at < size; at += kPieceBytes) {
        const int count = static_cast<int>(std::min(kPieceBytes, size - at));
        CR_RETURN_IF_ERROR(ExchangeStatus(function(data + at, count, MPI_BYTE, peer, kExchangeTag,
                                                   all_, &requests.emplace_back())));
      }
      return absl::OkStatus();
    };
    for (int peer = 0; peer < size_; ++peer) {
      received[peer].resize(sizes[peer]);
      CR_RETURN_IF_ERROR(post(MPI_Irecv, received[peer].data(), sizes[peer], peer));
      CR_RETURN_IF_ERROR(post(MPI_Isend, to_each[peer].data(), sent_sizes[peer], peer));
    }
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE)));
    return received;
  }

  absl::StatusOr<std::vector<std::string>> AllGather(std::string_view bytes) override {
    return tree_->AllGather(bytes);
  }

  std::optional<absl::Status> Agree(const absl::Status& own,
                                    std::optional<Nanos> patience) override {
    first_failed_ = own.ok() ? size_ : rank_;
    MPI_Request request = MPI_REQUEST_NULL;
    CR_RETURN_IF_ERROR(ExchangeStatus(
        MPI_Iallreduce(MPI_IN_PLACE, &first_failed_, 1, MPI_INT, MPI_MIN, agreement_, &request)));
    CR_ASSIGN_OR_RETURN(const bool all_came, WaitWithoutSpinning(request, patience));
    if (!all_came) return std::nullopt;
    if (first_failed_ == size_) return absl::OkStatus();
    std::string error =
        std::string{static_cast<char>(own.code()), static_cast<char>(CodeOf(own))} + Message(own);
    CR_RETURN_IF_ERROR(BroadcastText(error, first_failed_, agreement_));
    return WithCode(static_cast<ErrorCode>(error[1]),
                    absl::Status(static_cast<absl::StatusCode>(error[0]), error.substr(2)));
  }

  absl::Status Gather(std::string_view bytes,
                      absl::FunctionRef<void(std::string_view)> visit) override {
    return tree_->Gather(bytes, visit);
  }

  absl::StatusOr<std::string> Scatter(
      absl::FunctionRef<std::string(GlobalRank)> message_for) override {
    return tree_->Scatter(message_for);
  }

  absl::Status Max(std::span<int64_t> values) override {
    return ExchangeStatus(MPI_Allreduce(
        MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX, all_));
  }

  absl::StatusOr<int64_t> HostSum(int64_t value) override {
    CR_RETURN_IF_ERROR(
        ExchangeStatus(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, host_)));
    return value;
  }

  absl::StatusOr<Nanos> MeasureClockOffset() override {
    if (other_leaders_.empty()) return Nanos(0);
    int64_t offset = 0;
    if (rank_ == 0) {
      CR_RETURN_IF_ERROR(TellTheTime());
    } else if (local_rank_ == 0) {
      CR_ASSIGN_OR_RETURN(offset, AskTheTime());
    }
    CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Bcast(&offset, 1, MPI_INT64_T, 0, host_)));
    return Nanos(offset);
  }

 private:
  // `size` zero bytes that the ranks of this host share. Null on all if one cannot map them.
  absl::StatusOr<void*> ShareMemory(size_t size) {
    std::string name = fmt::format("/commreplay-{}-{}", getpid(), NowInNanos());
    int file = -1;
    if (local_rank_ == 0) file = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    const absl::Status named = BroadcastText(name, 0, host_);
    if (local_rank_ != 0) file = shm_open(name.c_str(), O_RDWR, 0);
    void* memory = MAP_FAILED;
    if (file >= 0) {
      if (posix_fallocate(file, 0, static_cast<off_t>(size)) == 0) {
        memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
      }
      close(file);
    }
    const absl::StatusOr<int64_t> sharing = HostSum(memory != MAP_FAILED ? 1 : 0);
    if (local_rank_ == 0) shm_unlink(name.c_str());
    CR_RETURN_IF_ERROR(named);
    CR_RETURN_IF_ERROR(sharing.status());
    return *sharing == local_size_ ? memory : nullptr;
  }

  absl::Status FindLeaders() {
    CR_ASSIGN_OR_RETURN(const auto marks, AllGather(local_rank_ == 0 ? "leader" : ""));
    for (int rank = 1; rank < size_; ++rank) {
      if (!marks[rank].empty()) other_leaders_.push_back(rank);
    }
    return absl::OkStatus();
  }

  absl::Status TellTheTime() {
    for (const int leader : other_leaders_) {
      for (int trip = 0; trip < kClockRoundTrips; ++trip) {
        CR_RETURN_IF_ERROR(ExchangeStatus(
            MPI_Recv(nullptr, 0, MPI_BYTE, leader, kClockTag, all_, MPI_STATUS_IGNORE)));
        const int64_t now = NowInNanos();
        CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Send(&now, 1, MPI_INT64_T, leader, kClockTag, all_)));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> AskTheTime() {
    int64_t quickest = INT64_MAX;
    int64_t offset = 0;
    for (int trip = 0; trip < kClockRoundTrips; ++trip) {
      int64_t theirs = 0;
      const int64_t asked = NowInNanos();
      CR_RETURN_IF_ERROR(
          ExchangeStatus(MPI_Sendrecv(nullptr, 0, MPI_BYTE, 0, kClockTag, &theirs, 1, MPI_INT64_T,
                                      0, kClockTag, all_, MPI_STATUS_IGNORE)));
      const int64_t round_trip = NowInNanos() - asked;
      if (round_trip < quickest) {
        quickest = round_trip;
        offset = asked + round_trip / 2 - theirs;
      }
    }
    return offset;
  }

  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int local_size_ = 1;
  int host_cores_ = 1;
  std::atomic<int64_t>* host_word_ = nullptr;
  MPI_Comm all_ = MPI_COMM_NULL;
  // Its own, because a rank that failed comes to Agree while others are in some other call.
  MPI_Comm agreement_ = MPI_COMM_NULL;
  MPI_Comm host_ = MPI_COMM_NULL;
  // The first rank of each host but rank 0's.
  std::vector<int> other_leaders_;
  std::optional<mpi::RankTree> tree_;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
  // A member, because MPI may still write it after Agree has given up.
  int first_failed_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ControlPlane>> ControlPlane::Start(
    const std::function<void()>& before_connecting) {
  CR_RETURN_IF_ERROR(LoadMpi());
  // Only this thread calls MPI. Asking for a thread level would turn on Open MPI's locks.
  CR_RETURN_IF_ERROR(MpiStatus(MPI_Init(nullptr, nullptr), "MPI_Init"));
  CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)));
  CR_RETURN_IF_ERROR(ExchangeStatus(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)));
  before_connecting();
  auto world = std::make_unique<MpiControlPlane>();
  CR_RETURN_IF_ERROR(world->Connect());
  return std::unique_ptr<ControlPlane>(std::move(world));
}

}  // namespace commreplay
