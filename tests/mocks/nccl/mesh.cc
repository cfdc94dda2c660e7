#include "tests/mocks/nccl/mesh.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/mocks/nccl/settings.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

using Clock = std::chrono::steady_clock;

std::chrono::seconds Patience() { return std::chrono::seconds(Setting(kPatienceVariable, 60)); }

[[noreturn]] void FailSystemCall(const char* name) {
  std::fprintf(stderr, "GPU mock: %s failed: %s\n", name, std::strerror(errno));
  std::abort();
}

int NewSocket() {
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) FailSystemCall("socket");
  return descriptor;
}

// Calls bind or connect with the address of a member.
template <typename Function>
bool AtAddress(Function function, int descriptor, const std::string& name, int rank) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // An abstract address starts with a zero byte, and holds within one network namespace.
  const char* folder = std::getenv(kSocketFolderVariable);
  const std::string start = folder != nullptr ? std::string(folder) + '/' : std::string(1, '\0');
  const std::string path = start + name + '-' + std::to_string(rank);
  if (path.size() >= sizeof address.sun_path) Violation("{} is too long", kSocketFolderVariable);
  path.copy(address.sun_path, path.size());
  return function(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

template <typename Byte, typename Function>
bool TransferAll(Byte* bytes, size_t size, Function transfer) {
  while (size > 0) {
    const ssize_t done = transfer(bytes, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    bytes += done;
    size -= done;
  }
  return true;
}

bool Write(int descriptor, const void* data, size_t size) {
  return TransferAll(static_cast<const char*>(data), size, [&](const char* bytes, size_t count) {
    return send(descriptor, bytes, count, MSG_NOSIGNAL);
  });
}

bool Read(int descriptor, void* data, size_t size) {
  return TransferAll(static_cast<char*>(data), size,
                     [&](char* bytes, size_t count) { return recv(descriptor, bytes, count, 0); });
}

// The type, and the sizes of the three strings that follow.
using Header = std::array<uint64_t, 4>;

std::optional<Frame> ReadFrame(int descriptor) {
  Header header{};
  if (!Read(descriptor, header.data(), sizeof header)) return std::nullopt;
  Frame frame{static_cast<Frame::Type>(header[0]), std::string(header[1], '\0'),
              std::string(header[2], '\0'), std::string(header[3], '\0')};
  for (std::string* text : {&frame.label, &frame.context, &frame.data}) {
    if (!Read(descriptor, text->data(), text->size())) return std::nullopt;
  }
  return frame;
}

}  // namespace

Mesh::Mesh(const std::string& name, int size, int rank) : rank_(rank), peers_(size) {
  Connect(name);
  drainer_ = std::thread([this] { Drain(); });
}

Mesh::~Mesh() {
  for (const Peer& peer : peers_) {
    if (peer.socket >= 0) shutdown(peer.socket, SHUT_RDWR);
  }
  drainer_.join();
  for (const Peer& peer : peers_) {
    if (peer.socket >= 0) close(peer.socket);
  }
}

// Each member calls the lower ones and is called by the higher ones.
void Mesh::Connect(const std::string& name) {
  const Clock::time_point deadline = Clock::now() + Patience();
  const auto check_deadline = [&] {
    if (Clock::now() < deadline) return;
    Violation("hang: rank {} waits in ncclCommInitRank for members that do not join", rank_);
  };
  const int listener = NewSocket();
  if (!AtAddress(bind, listener, name, rank_)) Violation("two members join as rank {}", rank_);
  if (listen(listener, SOMAXCONN) != 0) FailSystemCall("listen");
  for (int peer = 0; peer < rank_; ++peer) {
    const int descriptor = peers_[peer].socket = NewSocket();
    while (!AtAddress(connect, descriptor, name, peer)) {
      check_deadline();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    Write(descriptor, &rank_, sizeof rank_);
  }
  for (size_t joined = rank_ + 1; joined < peers_.size(); ++joined) {
    pollfd waiting{listener, POLLIN};
    while (poll(&waiting, 1, /*timeout=*/100) <= 0) check_deadline();
    const int descriptor = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (descriptor < 0) FailSystemCall("accept");
    int peer = 0;
    if (!Read(descriptor, &peer, sizeof peer) || peer >= std::ssize(peers_)) {
      Violation("the members of a communicator disagree on its size");
    }
    peers_[peer].socket = descriptor;
  }
  close(listener);
}

void Mesh::Drain() {
  std::vector<pollfd> sockets;
  for (const Peer& peer : peers_) sockets.push_back({peer.socket, POLLIN});
  for (size_t open = peers_.size() - 1; open > 0;) {
    if (poll(sockets.data(), sockets.size(), /*timeout=*/-1) < 0) continue;
    for (int peer = 0; peer < std::ssize(sockets); ++peer) {
      if (sockets[peer].revents == 0) continue;
      std::optional<Frame> frame = ReadFrame(sockets[peer].fd);
      if (!frame) {
        sockets[peer].fd = -1;
        --open;
      }
      Deliver(peer, std::move(frame));
    }
  }
}

void Mesh::Deliver(int peer, std::optional<Frame> frame) {
  const std::lock_guard lock(mutex_);
  if (!frame) {
    peers_[peer].gone = true;
  } else if (frame->type == Frame::Type::kSignal) {
    ++peers_[peer].signals.at(frame->label[0]);
  } else {
    peers_[peer].inbox.push_back(*std::move(frame));
  }
  changed_.notify_all();
}

void Mesh::Post(int peer, Frame frame) {
  if (peer == rank_) return Deliver(peer, std::move(frame));
  const Header header = {static_cast<uint64_t>(frame.type), frame.label.size(),
                         frame.context.size(), frame.data.size()};
  const std::string head =
      std::string(reinterpret_cast<const char*>(header.data()), sizeof header) + frame.label +
      frame.context;
  // A peer that has gone shows when something is awaited from it.
  const std::lock_guard lock(peers_[peer].writing);
  Write(peers_[peer].socket, head.data(), head.size());
  Write(peers_[peer].socket, frame.data.data(), frame.data.size());
}

void Mesh::Post(int peer, Signal signal) {
  Post(peer, Frame{Frame::Type::kSignal, std::string(1, static_cast<char>(signal))});
}

template <typename Condition>
bool Mesh::Await(std::unique_lock<std::mutex>& lock, int peer, const std::string& what,
                 Condition condition) {
  if (!changed_.wait_for(lock, Patience(),
                         [&] { return interrupted_ || peers_[peer].gone || condition(); })) {
    Violation("hang: rank {} has waited {} s for rank {} in {}", rank_, Patience().count(), peer,
              what);
  }
  return !interrupted_ && condition();
}

std::optional<Frame> Mesh::Take(int peer, const std::string& what) {
  std::unique_lock lock(mutex_);
  std::deque<Frame>& inbox = peers_[peer].inbox;
  if (!Await(lock, peer, what, [&] { return !inbox.empty(); })) return std::nullopt;
  Frame frame = std::move(inbox.front());
  inbox.pop_front();
  return frame;
}

bool Mesh::AwaitSignals(int peer, Signal signal, uint64_t total, const std::string& what) {
  std::unique_lock lock(mutex_);
  return Await(lock, peer, what,
               [&] { return peers_[peer].signals[static_cast<size_t>(signal)] >= total; });
}

void Mesh::Interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  changed_.notify_all();
}

void Mesh::SleepUntilInterrupted() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return interrupted_; });
}

}  // namespace commreplay::mocks
