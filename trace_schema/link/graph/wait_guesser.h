#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_WAIT_GUESSER_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_WAIT_GUESSER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "trace_schema/link/graph/host_events.h"
#include "trace_schema/link/graph/stream_order.h"
#include "trace_schema/link/graph/unnamed_waits.h"

namespace commreplay {

// Fills in what the trace does not say of a wait: the stream that waits, and what it waits for.
// Each question has a list of answers, in the order in which PyTorch programs make them likely. One
// that explains a stall wins; otherwise the first does that the recorded times allow.
class WaitGuesser {
 public:
  struct Guess {
    int64_t stream = 0;
    NodeList causes;
  };

  WaitGuesser(const RankRecord& record, const Activities& activities, const StreamOrder& order);

  // These follow the host, in the order of its events.
  void OnIssue(int32_t index);
  void OnRecord(Nanos at, int32_t thread);

  // For a stream's wait for a call, or its use of the call's output.
  Guess ForWaitOnCall(const HostEvent& event);
  Guess ForWait(const StreamWait& wait);
  // What the caller's stream held when the call, which is next to be issued, was.
  NodeList ForCall(int32_t index);
  // For a sync with a stream or an event.
  NodeList ForHost(const HostSync& sync);

  const UnnamedWaits& unnamed() const { return unnamed_; }

 private:
  using Streams = absl::InlinedVector<int64_t, 4>;

  // An event that may be waited for.
  struct Source {
    int64_t stream = 0;
    NodeList held;
    // Absent where the stream as it is now stands in for an event that was not seen.
    std::optional<Nanos> recorded_at;
    // The end of a call on a stream of its own, which only PyTorch can wait for.
    bool is_call = false;
  };

  // A stream or the host, which could have gone on at `ready` but for waits, and did at `resumed`.
  struct Waiter {
    int64_t stream = 0;
    int32_t queue = kNoIndex;
    Nanos ready{0};
    std::optional<Nanos> resumed;
    NodeList awaited;
  };

  enum class Fit : uint8_t { kContradicted, kNeedless, kPossible, kConfirmed };

  struct Choice {
    const Waiter* waiter = nullptr;
    const Source* source = nullptr;
    Fit fit = Fit::kContradicted;
  };

  struct Thread {
    std::optional<int64_t> stream;
    // The last thing that the thread did, if that was to record an event.
    std::optional<Nanos> just_recorded;
    // Calls that its current stream, whichever that is, has waited for since it was last seen.
    NodeList waited;
  };

  void Touch(int64_t stream);
  void Remember(Source source);
  int64_t CurrentStream(int32_t thread) const;
  int64_t NextStream(int32_t thread) const;
  Streams LikelyStreams(Streams first) const;
  Waiter WaiterOn(int64_t stream) const;
  Waiter WaiterFor(int32_t index) const;
  std::vector<Waiter> WaitersOn(const Streams& streams) const;
  void AddStreamsAt(const Streams& streams, std::optional<Nanos> time,
                    std::vector<Source>& sources) const;
  std::vector<Source> SourcesAt(Nanos recorded_at) const;
  std::vector<Source> SourcesFor(std::optional<Nanos> recorded_at, std::optional<int64_t> event,
                                 int32_t thread) const;
  Fit FitOf(const Waiter& waiter, const NodeList& causes) const;
  // Takes no answer below `least`, unless there is no other.
  Choice Choose(std::span<const Waiter> waiters, std::span<const Source> sources, Fit least) const;
  NodeList Accept(const Choice& choice, std::optional<int64_t> event);

  const RankRecord& record_;
  const PackedList<Activity>& all_;
  const StreamOrder& order_;
  // The stream with the most work.
  int64_t main_stream_;
  // Those that have been current, the latest first.
  Streams recent_;
  std::map<int32_t, Thread> threads_;
  // The stream from which each call was issued, by its activity.
  absl::flat_hash_map<int32_t, int64_t> caller_of_;
  // Events that no wait has been given to, the oldest first.
  std::deque<Source> open_;
  // What each of the profiler's event numbers was last taken for.
  absl::flat_hash_map<int64_t, Source> by_event_;
  std::optional<Source> last_awaited_;
  UnnamedWaits unnamed_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_WAIT_GUESSER_H_
