#include "replay/report/export/perfetto_writer.h"

#include "trace_schema/model/text.h"

namespace commreplay::exports {
namespace {

// Field numbers and values from Perfetto's perfetto_trace.proto.
constexpr int kTracePacket = 1;

constexpr int kPacketTimestamp = 8;
constexpr int kPacketSequence = 10;
constexpr int kPacketEvent = 11;
constexpr int kPacketTrack = 60;

constexpr int kTrackUuid = 1;
constexpr int kTrackName = 2;
constexpr int kTrackParent = 5;
constexpr int kTrackChildOrdering = 11;
constexpr int kTrackSiblingOrder = 12;
constexpr int kExplicitOrdering = 3;

constexpr int kEventAnnotation = 4;
constexpr int kEventType = 9;
constexpr int kEventTrack = 11;
constexpr int kEventCategory = 22;
constexpr int kEventName = 23;
constexpr int kSliceBegin = 1;
constexpr int kSliceEnd = 2;
constexpr int kInstant = 3;

constexpr int kAnnotationInteger = 4;
constexpr int kAnnotationText = 6;
constexpr int kAnnotationName = 10;

constexpr int kOnlySequence = 1;

}  // namespace

void ProtoMessage::AppendVarint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

ProtoMessage& ProtoMessage::Number(int field, int64_t value) {
  AppendVarint(field << 3);
  AppendVarint(static_cast<uint64_t>(value));
  return *this;
}

ProtoMessage& ProtoMessage::Text(int field, std::string_view value) {
  constexpr int kLengthDelimited = 2;
  AppendVarint(field << 3 | kLengthDelimited);
  AppendVarint(value.size());
  bytes_ += value;
  return *this;
}

SliceLabel::SliceLabel(std::string_view name, std::string_view category) {
  event_.Text(kEventName, Printable(name)).Text(kEventCategory, category);
}

SliceLabel& SliceLabel::Add(std::string_view name, int64_t value) {
  event_.Nested(kEventAnnotation,
                ProtoMessage().Text(kAnnotationName, name).Number(kAnnotationInteger, value));
  return *this;
}

SliceLabel& SliceLabel::Add(std::string_view name, std::string_view value) {
  event_.Nested(kEventAnnotation,
                ProtoMessage().Text(kAnnotationName, name).Text(kAnnotationText, Printable(value)));
  return *this;
}

TrackId PerfettoWriter::AddTrack(std::string_view name, TrackId parent) {
  ProtoMessage track;
  track.Number(kTrackUuid, ++tracks_)
      .Text(kTrackName, Printable(name))
      .Number(kTrackChildOrdering, kExplicitOrdering);
  if (parent != TrackId::kNone) {
    track.Number(kTrackParent, static_cast<int64_t>(parent)).Number(kTrackSiblingOrder, tracks_);
  }
  trace_.Nested(kTracePacket,
                ProtoMessage().Number(kPacketSequence, kOnlySequence).Nested(kPacketTrack, track));
  return TrackId{tracks_};
}

void PerfettoWriter::Begin(TrackId track, Nanos time, const SliceLabel& label) {
  AddEvent(track, time, kSliceBegin, label.event_);
}

void PerfettoWriter::End(TrackId track, Nanos time) { AddEvent(track, time, kSliceEnd, {}); }

void PerfettoWriter::Instant(TrackId track, Nanos time, const SliceLabel& label) {
  AddEvent(track, time, kInstant, label.event_);
}

void PerfettoWriter::AddEvent(TrackId track, Nanos time, int type, ProtoMessage event) {
  event.Number(kEventType, type).Number(kEventTrack, static_cast<int64_t>(track));
  trace_.Nested(kTracePacket, ProtoMessage()
                                  .Number(kPacketTimestamp, time.count())
                                  .Number(kPacketSequence, kOnlySequence)
                                  .Nested(kPacketEvent, event));
}

}  // namespace commreplay::exports
