#include "replay/launch/joined/host_roll.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <thread>

#include "replay/backends/backend.h"
#include "trace_schema/model/status.h"

namespace commreplay {

using Outcome = RankReport::Outcome;

// Both start out as zero bytes.
struct alignas(64) HostRoll::Head {
  std::atomic<bool> alarm;
  // The speaker's index, plus one.
  std::atomic<int> floor;
};

struct HostRoll::Entry {
  int32_t rank;
  // The rank holds it all its life, so the next to try it learns of a death at once.
  pthread_mutex_t life;
  std::atomic<bool> gone;
  // Whether the fields below are set.
  std::atomic<bool> answered;
  Outcome outcome;
  int32_t signal;
  Nanos written_at;
  std::array<char, 4000> text;
};

absl::StatusOr<std::unique_ptr<HostRoll>> HostRoll::Open(ControlPlane& world) {
  CR_ASSIGN_OR_RETURN(void* memory,
                      world.ShareMemory(sizeof(Head) + sizeof(Entry) * world.local_size()));
  if (memory == nullptr) return nullptr;
  auto roll =
      std::make_unique<HostRoll>(memory, world.local_size(), world.local_rank(), world.rank());
  // Nobody looks at an entry before its rank has filled it in.
  CR_RETURN_IF_ERROR(world.HostSum(0).status());
  return roll;
}

HostRoll::HostRoll(void* memory, int size, int own, GlobalRank rank)
    : head_(*static_cast<Head*>(memory)),
      entries_(reinterpret_cast<Entry*>(&head_ + 1)),
      size_(size),
      own_(own) {
  Entry& entry = entries_[own_];
  entry.rank = rank.value();
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&entry.life, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&entry.life);
}

HostRoll::~HostRoll() { Post({Outcome::kFinished}); }

GlobalRank HostRoll::first_rank() const { return GlobalRank(entries_[0].rank); }

bool HostRoll::ShowsTrouble() {
  const int next = (own_ + 1) % size_;
  return head_.alarm || (IsGone(next) && !entries_[next].answered);
}

RankReports HostRoll::Call(const RankReport& own, Nanos patience) {
  Post(own);
  head_.alarm = true;
  const Clock::time_point deadline = Clock::now() + patience;
  for (int index = 0; index < size_; ++index) {
    while (!entries_[index].answered && !IsGone(index) && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  RankReports reports;
  for (int index = 0; index < size_; ++index) {
    reports[GlobalRank(entries_[index].rank)] = index == own_ ? own : WordOf(index);
  }
  return reports;
}

bool HostRoll::TakeFloor() {
  for (int index = 0; index < own_; ++index) {
    const Entry& entry = entries_[index];
    if (entry.answered && entry.outcome != Outcome::kFinished && !IsGone(index)) return false;
  }
  int nobody = 0;
  return head_.floor.compare_exchange_strong(nobody, own_ + 1);
}

bool HostRoll::SpeakerIsGone() {
  const int floor = head_.floor;
  return floor != 0 && IsGone(floor - 1);
}

void HostRoll::Post(const RankReport& own) {
  Entry& entry = entries_[own_];
  entry.outcome = own.outcome;
  entry.signal = own.signal;
  entry.written_at = own.written_at;
  own.text.copy(entry.text.data(), entry.text.size() - 1);
  entry.answered = true;
}

bool HostRoll::IsGone(int index) {
  Entry& entry = entries_[index];
  if (index != own_ && !entry.gone && pthread_mutex_trylock(&entry.life) == EOWNERDEAD) {
    entry.gone = true;
  }
  return entry.gone;
}

std::optional<RankReport> HostRoll::WordOf(int index) {
  const bool gone = IsGone(index);
  const Entry& entry = entries_[index];
  if (!entry.answered) return gone ? std::optional(RankReport{Outcome::kLost}) : std::nullopt;
  return RankReport{entry.outcome, entry.text.data(), entry.written_at, entry.signal};
}

}  // namespace commreplay
