#include "tests/mocks/nccl/communicator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <sstream>
#include <thread>
#include <utility>

#include "tests/mocks/nccl/registration.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstLazyCollectives = 22203;

size_t Index(Frame::Type type) { return static_cast<size_t>(type); }

// What the partner of a transfer posts.
Frame::Type Counterpart(const Operation& transfer) {
  return transfer.function == Function::kSend ? Frame::Type::kRecv : Frame::Type::kSend;
}

std::string Bytes(const std::byte* data, size_t size) {
  return size == 0 ? "" : std::string(reinterpret_cast<const char*>(data), size);
}

void Store(const std::string& bytes, std::byte* target) {
  if (!bytes.empty()) std::memcpy(target, bytes.data(), bytes.size());
}

std::string ToText(const IssueCounts& counts) {
  std::string text;
  for (const auto& [name, count] : counts) text += fmt::format("{} {}\n", name, count);
  return text;
}

// Two ranks that keep one order have issued equally much on each communicator that they share.
void CheckGlobalOrder(const Task& task, int peer, const std::string& peer_counts) {
  if (Setting(kAnyOrderVariable, 0) != 0) return;
  std::istringstream in(peer_counts);
  std::string name;
  for (uint64_t count = 0; in >> name >> count;) {
    const auto own = task.issued.find(name);
    if (own == task.issued.end() || own->second == count) continue;
    Violation(
        "ranks {} and {} issue {} in different orders among the collectives of another "
        "communicator ({}=1 allows it)",
        task.operation.rank, peer, task.operation.Describe(), kAnyOrderVariable);
  }
}

}  // namespace

bool Communicator::Meet(int gpu, const CommunicatorSettings& settings) {
  std::optional<Topology> topology = Topology::Discover(mesh_, size_, rank_, gpu, settings.network);
  if (!topology) return false;
  topology_ = *std::move(topology);
  topology_.LogShape();
  if (Release() < kFirstLazyCollectives) LogRing();
  tuning_ = settings.tuning;
  tuning_.nodes = topology_.nodes();
  tuning_.tuner = Tuner::Load(size_, topology_.nodes());
  return true;
}

void Communicator::LogRing() const {
  if (size_ == 1) return;
  topology_.LogReceive((rank_ + size_ - 1) % size_);
  topology_.LogSend((rank_ + 1) % size_);
}

std::string Communicator::Label(const Operation& operation) const {
  return operation.Describe() + PlaceInWindow(name_, operation) + operation.choice;
}

void Communicator::OpenLink(int peer, Signal own, Signal partners, const Operation& operation) {
  if (peer == rank_ || !open_links_.emplace(peer, own).second) return;
  own == Signal::kSendOpened ? topology_.LogSend(peer) : topology_.LogReceive(peer);
  mesh_.Post(peer, own);
  awaited_.push_back({peer, partners, 1, operation.Describe()});
}

void Communicator::Announce(const Operation& operation) {
  const auto open_send = [&](int peer) {
    OpenLink(peer, Signal::kSendOpened, Signal::kRecvOpened, operation);
  };
  const auto open_recv = [&](int peer) {
    OpenLink(peer, Signal::kRecvOpened, Signal::kSendOpened, operation);
  };
  if (operation.function == Function::kSend) return open_send(operation.root_or_peer);
  if (operation.function == Function::kRecv) return open_recv(operation.root_or_peer);

  ++collectives_announced_;
  // Each sixteenfold step in size stands for another algorithm.
  const int algorithm = std::bit_width(operation.ShareBytes()) / 4;
  const bool connects = Release() >= kFirstLazyCollectives && !operation.IsMadeOfTransfers() &&
                        connected_algorithms_.emplace(operation.function, algorithm).second;
  if (connects && connected_algorithms_.size() == 1) LogRing();
  for (int peer = 0; peer < size_; ++peer) {
    mesh_.Post(peer, Signal::kCollectiveIssued);
    if (connects) {
      awaited_.push_back(
          {peer, Signal::kCollectiveIssued, collectives_announced_, operation.Describe()});
    }
    if (operation.IsMadeOfTransfers() && operation.Flows(rank_, peer)) open_send(peer);
    if (operation.IsMadeOfTransfers() && operation.Flows(peer, rank_)) open_recv(peer);
  }
}

bool Communicator::AwaitConnections() {
  const std::vector<Awaited> awaited = std::exchange(awaited_, {});
  return std::ranges::all_of(awaited, [&](const Awaited& each) {
    return mesh_.AwaitSignals(each.peer, each.signal, each.total,
                              "the connection for " + each.what + ", which blocks the host");
  });
}

void Communicator::Offer(const std::vector<Task>& tasks) {
  std::set<int> partners;
  const auto post = [&](int peer, Frame frame) {
    mesh_.Post(peer, std::move(frame));
    partners.insert(peer);
  };
  for (const Task& task : tasks) {
    const Operation& operation = task.operation;
    if (operation.IsTransfer()) {
      const bool sends = operation.function == Function::kSend;
      post(operation.root_or_peer,
           {sends ? Frame::Type::kSend : Frame::Type::kRecv, operation.Payload(), "",
            Bytes(task.input, operation.Input().size)});
      continue;
    }
    const size_t share = operation.ShareBytes();
    for (int peer = 0; peer < size_; ++peer) {
      Frame frame{Frame::Type::kCollective, Label(operation), ToText(task.issued)};
      if (operation.Flows(rank_, peer)) {
        frame.data = Bytes(task.input + (operation.SplitsInput() ? peer * share : 0), share);
      }
      post(peer, std::move(frame));
    }
  }
  for (const int peer : partners) mesh_.Post(peer, Frame{Frame::Type::kEndOfGroup});
}

bool Communicator::Complete(const std::vector<Task>& tasks) {
  std::vector<Needs> needs(size_);
  for (const Task& task : tasks) {
    if (task.operation.IsTransfer()) {
      ++needs[task.operation.root_or_peer][Index(Counterpart(task.operation))];
    } else {
      for (Needs& each : needs) ++each[Index(Frame::Type::kCollective)];
    }
  }
  const std::string what = tasks.front().operation.Describe();
  for (int peer = 0; peer < size_; ++peer) {
    if (!Collect(peer, needs[peer], what)) return false;
  }
  auto end = std::chrono::steady_clock::now();
  for (const Task& task : tasks) {
    task.operation.IsTransfer() ? FinishTransfer(task) : FinishCollective(task);
    end += task.operation.cost;
  }
  std::this_thread::sleep_until(end);
  return true;
}

bool Communicator::Collect(int peer, const Needs& needs, const std::string& what) {
  Arrivals& arrived = arrived_[peer];
  while (true) {
    bool lacking = false;
    bool surplus = false;
    for (size_t type = 0; type < needs.size(); ++type) {
      lacking |= arrived[type].size() < needs[type];
      surplus |= arrived[type].size() > needs[type];
    }
    if (!lacking) return true;
    // A communicator runs one group at a time, and each side needs the other's next one.
    if (surplus) {
      Violation(
          "deadlock: rank {} waits in {} for rank {}, which waits for it in something else; "
          "transfers that depend on each other must share a group",
          rank_, what, peer);
    }
    while (true) {
      std::optional<Frame> frame = mesh_.Take(peer, what);
      if (!frame) return false;
      if (frame->type == Frame::Type::kEndOfGroup) break;
      arrived.at(Index(frame->type)).push_back(*std::move(frame));
    }
  }
}

Frame Communicator::Next(int peer, Frame::Type type) {
  std::deque<Frame>& frames = arrived_[peer][Index(type)];
  Frame frame = std::move(frames.front());
  frames.pop_front();
  return frame;
}

void Communicator::FinishTransfer(const Task& task) {
  const Operation& operation = task.operation;
  const Frame frame = Next(operation.root_or_peer, Counterpart(operation));
  if (frame.label != operation.Payload()) {
    Violation("mismatch: {} on rank {} pairs with a transfer of {}", operation.Describe(), rank_,
              frame.label);
  }
  Store(frame.data, task.output);
}

void Communicator::FinishCollective(const Task& task) {
  const Operation& operation = task.operation;
  const std::string label = Label(operation);
  std::vector<std::string> inputs;
  for (int peer = 0; peer < size_; ++peer) {
    Frame frame = Next(peer, Frame::Type::kCollective);
    if (frame.label != label) {
      Violation("mismatch: rank {} calls {} where rank {} calls {}", rank_, label, peer,
                frame.label);
    }
    CheckGlobalOrder(task, peer, frame.context);
    if (operation.Flows(peer, rank_)) inputs.push_back(std::move(frame.data));
  }
  if (inputs.empty()) return;
  if (operation.Reduces()) return Reduce(operation, inputs, task.output);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Store(inputs[i], task.output + i * operation.ShareBytes());
  }
}

}  // namespace commreplay::mocks
