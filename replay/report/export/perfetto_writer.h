#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_WRITER_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "trace_schema/model/units.h"

namespace commreplay::exports {

// A protobuf message. The few that a trace needs do not justify a dependency on the library.
class ProtoMessage {
 public:
  ProtoMessage& Number(int field, int64_t value);
  ProtoMessage& Text(int field, std::string_view value);
  ProtoMessage& Nested(int field, const ProtoMessage& value) { return Text(field, value.bytes_); }

  std::string Finish() && { return std::move(bytes_); }

 private:
  void AppendVarint(uint64_t value);

  std::string bytes_;
};

enum class TrackId : int64_t { kNone = 0 };

// What a slice is called, and what Perfetto shows when it is selected.
class SliceLabel {
 public:
  SliceLabel(std::string_view name, std::string_view category);

  SliceLabel& Add(std::string_view name, int64_t value);
  SliceLabel& Add(std::string_view name, std::string_view value);

 private:
  friend class PerfettoWriter;

  ProtoMessage event_;
};

// Writes Perfetto's own format, which unlike its JSON keeps nanoseconds exact and tracks in order.
// All text is made printable.
class PerfettoWriter {
 public:
  // Tracks appear under `parent` in the order in which they are added.
  TrackId AddTrack(std::string_view name, TrackId parent);

  // The slices of one track must nest, and come in the order of time.
  void Begin(TrackId track, Nanos time, const SliceLabel& label);
  void End(TrackId track, Nanos time);
  void Instant(TrackId track, Nanos time, const SliceLabel& label);

  std::string Finish() && { return std::move(trace_).Finish(); }

 private:
  void AddEvent(TrackId track, Nanos time, int type, ProtoMessage event);

  ProtoMessage trace_;
  int64_t tracks_ = 0;
};

}  // namespace commreplay::exports

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_WRITER_H_
