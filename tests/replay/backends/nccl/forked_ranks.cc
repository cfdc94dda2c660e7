#include "tests/replay/backends/nccl/forked_ranks.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "tests/mocks/settings.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

constexpr unsigned kSecondsToLive = 200;

class FileCoordinator final : public Coordinator {
 public:
  FileCoordinator(std::filesystem::path folder, int rank, int size)
      : folder_(std::move(folder)), rank_(rank), size_(size) {}

  GlobalRank rank() const override { return GlobalRank(rank_); }
  int world_size() const override { return size_; }
  int local_rank() const override { return rank_; }
  int local_size() const override { return size_; }

  absl::Status Barrier() override { return AllGather("").status(); }

  absl::StatusOr<std::vector<std::string>> Exchange(
      const std::vector<std::string>& to_each) override {
    ++round_;
    for (int peer = 0; peer < size_; ++peer) {
      const std::filesystem::path draft = folder_ / fmt::format("draft-{}", rank_);
      std::ofstream(draft, std::ios::binary) << to_each[peer];
      std::filesystem::rename(draft, Letter(rank_, peer));
    }
    std::vector<std::string> from_each;
    for (int peer = 0; peer < size_; ++peer) {
      while (!std::filesystem::exists(Letter(peer, rank_))) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      from_each.push_back(Contents(Letter(peer, rank_)));
    }
    return from_each;
  }

  absl::StatusOr<std::vector<std::string>> AllGather(std::string_view bytes) override {
    return Exchange(std::vector(size_, std::string(bytes)));
  }

 private:
  std::filesystem::path Letter(int from, int to) const {
    return folder_ / fmt::format("{}-{}-{}", round_, from, to);
  }

  const std::filesystem::path folder_;
  const int rank_;
  const int size_;
  int round_ = 0;
};

[[noreturn]] void BeRank(const std::filesystem::path& folder, int rank, int count,
                         const RankBody& body, const RankVariables& variables) {
  const int log = open((folder / "log").c_str(), O_WRONLY | O_APPEND);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  alarm(kSecondsToLive);
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_MAX_CONNECTIONS", "NCCL_HOSTID"}) {
    unsetenv(name);
  }
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  const int inherited_failures = result.total_part_count();
  FileCoordinator coordinator(folder, rank, count);
  body(coordinator);
  std::fflush(nullptr);
  _exit(result.total_part_count() > inherited_failures ? 1 : 0);
}

struct Outcome {
  // Of the first rank that failed; 128 and the signal if one ended it.
  int exit_status = 0;
  std::string output;
};

// Like a launcher, it ends the other ranks when one fails.
Outcome RunRanks(int count, const RankBody& body, const RankVariables& variables) {
  const ScratchDirectory scratch;
  const std::filesystem::path log = scratch.Write("log", "");
  std::fflush(nullptr);
  std::set<pid_t> running;
  for (int rank = 0; rank < count; ++rank) {
    const pid_t child = fork();
    if (child < 0) std::abort();
    if (child == 0) BeRank(scratch.path(), rank, count, body, variables);
    running.insert(child);
  }
  Outcome outcome;
  while (!running.empty()) {
    int status = 0;
    if (running.erase(wait(&status)) == 0 || status == 0 || outcome.exit_status != 0) continue;
    outcome.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    for (const pid_t child : running) kill(child, SIGKILL);
  }
  outcome.output = Contents(log);
  return outcome;
}

}  // namespace

void ExpectRanksPass(int count, const RankBody& body, const RankVariables& variables) {
  const Outcome outcome = RunRanks(count, body, variables);
  EXPECT_EQ(outcome.exit_status, 0) << outcome.output;
}

void ExpectViolation(const std::string& rule, int count, const RankBody& body,
                     const RankVariables& variables) {
  const Outcome outcome = RunRanks(count, body, variables);
  EXPECT_EQ(outcome.exit_status, mocks::kViolationExitStatus) << rule << "\n" << outcome.output;
  EXPECT_THAT(outcome.output, testing::HasSubstr(mocks::kViolationPrefix));
  EXPECT_THAT(outcome.output, testing::HasSubstr(rule));
}

}  // namespace commreplay
