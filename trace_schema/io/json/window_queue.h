#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOW_QUEUE_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOW_QUEUE_H_

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "trace_schema/io/json/parser.h"
#include "trace_schema/io/json/stream.h"
#include "trace_schema/io/json/windows.h"

namespace commreplay {

// Neighbouring elements, decoded but not yet committed.
class DecodedRun {
 public:
  // Absent unless `array` is well-formed and has elements. It is padded as for JsonParser.
  static std::optional<DecodedRun> Decode(std::string_view array, JsonParser& parser,
                                          JsonVisitor& visitor);

  // Returns the error met in decoding, or else commits.
  absl::Status Commit();

 private:
  std::unique_ptr<JsonBatch> batch_;
  absl::Status status_;
};

// The windows ahead of the reading position. Inside a streamed array, threads decode them on the
// guess that each starts and ends between elements. Only one thread calls these methods.
class JsonWindowQueue {
 public:
  struct Decoded {
    size_t size = 0;
    DecodedRun run;
  };

  // `parser` is the calling thread's.
  JsonWindowQueue(JsonWindowReader& reader, int threads, JsonVisitor& visitor, JsonParser& parser);
  ~JsonWindowQueue();

  // Takes the next window if it is a run of well-formed elements, each followed by a comma.
  std::optional<Decoded> PopDecoded();
  // Takes the next window as text. False at the end.
  bool PopText(std::string& text);
  // Whether the window that PopText last took ends at a guessed boundary.
  bool text_ends_at_boundary() const { return text_ends_at_boundary_; }
  // Waits for the threads and drops what they decoded. Nothing more is decoded before PopDecoded.
  void StopDecoding();

 private:
  enum class Progress { kWaiting, kDecoding, kDone };
  struct Slot {
    JsonWindow window;
    Progress progress = Progress::kWaiting;
    std::optional<DecodedRun> run;
    // By the thread that decoded it, as when memory ran out.
    std::exception_ptr thrown;
  };

  void ReadAhead();
  // Decodes the first waiting window, with the lock released meanwhile. False if there is none.
  bool DecodeOne(std::unique_lock<std::mutex>& lock, JsonParser& parser);
  void Work();
  void DropFront();

  JsonWindowReader& reader_;
  const size_t threads_;
  JsonVisitor& visitor_;
  JsonParser& parser_;
  bool text_ends_at_boundary_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  // Only the calling thread adds and removes slots, so it may count them without the lock.
  std::deque<Slot> slots_;
  bool decoding_ = false;
  bool closing_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOW_QUEUE_H_
