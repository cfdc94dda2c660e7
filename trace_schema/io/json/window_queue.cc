#include "trace_schema/io/json/window_queue.h"

#include <algorithm>
#include <utility>

namespace commreplay {

std::optional<DecodedRun> DecodedRun::Decode(std::string_view array, JsonParser& parser,
                                             JsonVisitor& visitor) {
  const absl::StatusOr<JsonView> elements = parser.ParsePadded(array);
  if (!elements.ok() || !elements->is_array() || elements->size() == 0) return std::nullopt;
  DecodedRun run;
  run.batch_ = visitor.NewBatch();
  for (const JsonView element : elements->elements()) {
    run.status_ = run.batch_->Add(element);
    if (!run.status_.ok()) break;
  }
  return run;
}

absl::Status DecodedRun::Commit() { return status_.ok() ? batch_->Commit() : status_; }

JsonWindowQueue::JsonWindowQueue(JsonWindowReader& reader, int threads, JsonVisitor& visitor,
                                 JsonParser& parser)
    : reader_(reader), threads_(std::max(threads, 1)), visitor_(visitor), parser_(parser) {}

JsonWindowQueue::~JsonWindowQueue() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

std::optional<JsonWindowQueue::Decoded> JsonWindowQueue::PopDecoded() {
  ReadAhead();
  if (slots_.empty()) return std::nullopt;
  std::unique_lock lock(mutex_);
  Slot& front = slots_.front();
  while (front.progress != Progress::kDone) {
    if (!DecodeOne(lock, parser_)) changed_.wait(lock);
  }
  if (front.thrown) std::rethrow_exception(front.thrown);
  if (!front.run) return std::nullopt;
  Decoded decoded{front.window.size(), *std::move(front.run)};
  DropFront();
  return decoded;
}

bool JsonWindowQueue::PopText(std::string& text) {
  if (slots_.empty()) {
    std::optional<JsonWindow> window = reader_.Next();
    if (!window) return false;
    window->AppendTo(text);
    text_ends_at_boundary_ = window->ends_at_boundary();
    reader_.Recycle(*std::move(window));
    return true;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return slots_.front().progress != Progress::kDecoding; });
  slots_.front().window.AppendTo(text);
  text_ends_at_boundary_ = slots_.front().window.ends_at_boundary();
  DropFront();
  return true;
}

void JsonWindowQueue::StopDecoding() {
  std::unique_lock lock(mutex_);
  decoding_ = false;
  for (Slot& slot : slots_) {
    changed_.wait(lock, [&] { return slot.progress != Progress::kDecoding; });
    slot.progress = Progress::kWaiting;
    slot.run.reset();
  }
}

void JsonWindowQueue::ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    decoding_ = true;
  }
  // Enough that no worker idles while this thread reads, commits or decodes a window itself.
  const size_t wanted = 1 + 6 * (threads_ - 1);
  while (slots_.size() < wanted) {
    std::optional<JsonWindow> window = reader_.Next();
    if (!window) break;
    {
      const std::lock_guard lock(mutex_);
      slots_.push_back({.window = *std::move(window)});
    }
    changed_.notify_one();
    // Started one by one, so that a small file starts few.
    if (workers_.size() + 1 < std::min(threads_, slots_.size())) {
      workers_.emplace_back([this] { Work(); });
    }
  }
}

bool JsonWindowQueue::DecodeOne(std::unique_lock<std::mutex>& lock, JsonParser& parser) {
  const auto waiting = std::ranges::find(slots_, Progress::kWaiting, &Slot::progress);
  if (!decoding_ || waiting == slots_.end()) return false;
  Slot& slot = *waiting;
  slot.progress = Progress::kDecoding;
  lock.unlock();
  if (slot.window.ends_at_boundary()) {
    try {
      slot.run = DecodedRun::Decode(slot.window.AsArray(), parser, visitor_);
    } catch (...) {
      slot.thrown = std::current_exception();
    }
  }
  lock.lock();
  slot.progress = Progress::kDone;
  changed_.notify_all();
  return true;
}

void JsonWindowQueue::Work() {
  JsonParser parser;
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (!DecodeOne(lock, parser)) changed_.wait(lock);
  }
}

void JsonWindowQueue::DropFront() {
  reader_.Recycle(std::move(slots_.front().window));
  slots_.pop_front();
}

}  // namespace commreplay
