#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_MESH_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_MESH_H_

#include <array>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace commreplay::mocks {

// What one host tells another as it issues work. Only their number matters.
enum class Signal : uint8_t { kCollectiveIssued, kSendOpened, kRecvOpened };

// What one stream tells another.
struct Frame {
  enum class Type : uint8_t { kCollective, kSend, kRecv, kEndOfGroup, kHello, kSignal };

  Type type = Type::kEndOfGroup;
  // What both ends must agree on.
  std::string label;
  std::string context;
  std::string data;
};

// Connects the members of a communicator, each to each, by abstract Unix sockets: they never leave
// the host, leave no file behind, and tell when a process dies. A thread drains them, so posting
// never waits for the peer's streams.
class Mesh {
 public:
  // Blocks until all members have joined.
  Mesh(const std::string& name, int size, int rank);
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh();

  void Post(int peer, Frame frame);
  void Post(int peer, Signal signal);

  // These fail if the peer has gone or after Interrupt. A wait too long is a violation, which
  // names `what`.
  std::optional<Frame> Take(int peer, const std::string& what);
  bool AwaitSignals(int peer, Signal signal, uint64_t total, const std::string& what);

  void Interrupt();
  void SleepUntilInterrupted();

 private:
  struct Peer {
    int socket = -1;
    std::mutex writing;
    std::deque<Frame> inbox;
    std::array<uint64_t, 3> signals{};
    bool gone = false;
  };

  void Connect(const std::string& name);
  void Drain();
  void Deliver(int peer, std::optional<Frame> frame);
  template <typename Condition>
  bool Await(std::unique_lock<std::mutex>& lock, int peer, const std::string& what,
             Condition condition);

  const int rank_;
  std::deque<Peer> peers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool interrupted_ = false;
  std::thread drainer_;
};

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_MESH_H_
