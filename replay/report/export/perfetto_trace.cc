#include "replay/report/export/exports.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/timeline.h"
#include "replay/report/export/perfetto.pb.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using perfetto::TrackEvent;

enum class TrackId : int32_t { kNone = 0 };

// Traces may be joined end to end, so only one packet is ever held as a message.
class PacketWriter {
 public:
  // Tracks appear under `parent` in the order in which they are added.
  TrackId AddTrack(std::string_view name, TrackId parent) {
    perfetto::TrackDescriptor& track = *NextPacket().mutable_track_descriptor();
    track.set_uuid(++tracks_);
    track.set_name(Printable(name));
    track.set_child_ordering(perfetto::TrackDescriptor::EXPLICIT);
    if (parent != TrackId::kNone) {
      track.set_parent_uuid(static_cast<uint64_t>(parent));
      track.set_sibling_order_rank(tracks_);
    }
    return TrackId{tracks_};
  }

  // The slices of one track must nest, and come in the order of time. The event may be added to
  // until the next call.
  TrackEvent& AddEvent(TrackEvent::Type type, TrackId track, Nanos time, std::string_view name = {},
                       std::string_view category = {}) {
    perfetto::TracePacket& packet = NextPacket();
    packet.set_timestamp(time.count());
    TrackEvent& event = *packet.mutable_track_event();
    event.set_type(type);
    event.set_track_uuid(static_cast<uint64_t>(track));
    if (type != TrackEvent::TYPE_SLICE_END) {
      event.set_name(Printable(name));
      event.add_categories(std::string(category));
    }
    return event;
  }

  std::string Finish() {
    Flush();
    return std::move(bytes_);
  }

 private:
  void Flush() {
    pending_.AppendToString(&bytes_);
    pending_.Clear();
  }

  perfetto::TracePacket& NextPacket() {
    Flush();
    perfetto::TracePacket& packet = *pending_.add_packet();
    packet.set_trusted_packet_sequence_id(1);
    return packet;
  }

  perfetto::Trace pending_;
  std::string bytes_;
  int32_t tracks_ = 0;
};

// Slices of one track must nest, so a span that overlaps another goes to a further track.
class TrackRows {
 public:
  TrackRows(PacketWriter& writer, std::string name, TrackId parent)
      : writer_(writer), name_(std::move(name)), parent_(parent) {}

  TrackId Place(TimeSpan span) {
    auto row =
        std::ranges::find_if(rows_, [&](const auto& taken) { return taken.second <= span.start; });
    if (row == rows_.end()) {
      const std::string name =
          rows_.empty() ? name_ : fmt::format("{} ({})", name_, rows_.size() + 1);
      row = rows_.emplace(row, writer_.AddTrack(name, parent_), span.end);
    }
    row->second = span.end;
    return row->first;
  }

 private:
  PacketWriter& writer_;
  std::string name_;
  TrackId parent_;
  // With the end of its last slice.
  std::vector<std::pair<TrackId, Nanos>> rows_;
};

perfetto::DebugAnnotation& Annotate(TrackEvent& event, const char* name) {
  perfetto::DebugAnnotation& annotation = *event.add_debug_annotations();
  annotation.set_name(name);
  return annotation;
}

class TraceBuilder {
 public:
  TraceBuilder(const Result& result, std::string_view document)
      : result_(result), timeline_(TimelineOf(result)) {
    for (const RunSide side : kSides) {
      names_[side] = NameOfSide(side, document);
      origins_[side] = ExtentOf(timeline_.ranks[side]).value_or(TimeSpan()).start;
    }
  }

  std::string Build(const Notes& notes) {
    std::string title = "commreplay: recorded and " + names_[RunSide::kReplayed];
    if (const int64_t count = result_.TimedIterations(); count > 1) {
      title += fmt::format(" (iteration {} of {})", result_.NumberOfIteration(timeline_.iteration),
                           count);
    }
    const TrackId root = writer_.AddTrack(title, TrackId::kNone);
    const TrackId of_notes = notes.empty() ? TrackId::kNone : writer_.AddTrack("notes", root);
    for (const Note& note : notes) {
      writer_.AddEvent(TrackEvent::TYPE_INSTANT, of_notes, Nanos(0), note.message, "note");
    }
    for (size_t rank = 0; rank < result_.ranks.size(); ++rank) AddRank(rank, root);
    return writer_.Finish();
  }

 private:
  void AddRank(size_t rank, TrackId root) {
    const RankResult& own = result_.ranks[rank];
    const TrackId parent =
        writer_.AddTrack(fmt::format("rank {}{}", rank, own.inferred ? " (inferred)" : ""), root);
    // Each stream's recording lies just above its replay.
    std::map<std::pair<std::string_view, RunSide>, std::vector<const PlacedCall*>> streams;
    for (const RunSide side : kSides) {
      const RankTimeline& placed = timeline_.ranks[side][rank];
      TrackRows rows(writer_, names_[side] + " steps", parent);
      for (size_t step = 0; step < placed.steps.size(); ++step) {
        const std::optional<int64_t>& number = placed.step_numbers[step];
        AddSlice(rows.Place(placed.steps[step]), side, placed.steps[step],
                 number ? fmt::format("step {}", *number) : "step");
      }
      for (const PlacedCall& call : placed.calls) {
        streams[{own.stream_names[call.stream], side}].push_back(&call);
      }
    }
    for (const auto& [key, calls] : streams) {
      const auto [stream, side] = key;
      TrackRows rows(writer_, fmt::format("{} {}", names_[side], stream), parent);
      for (const PlacedCall* call : calls) AddCall(rows.Place(call->span), side, *call);
    }
  }

  void AddCall(TrackId track, RunSide side, const PlacedCall& placed) {
    const CallResult& call = result_.calls[placed.call];
    const CallClass& call_class = call.call_class;
    const auto [start, end] = placed.span;
    TrackEvent& event =
        Begin(track, side, start,
              fmt::format("{} {}", Name(call_class.kind), FormatBytes(call_class.size)));
    Annotate(event, "call").set_int_value(placed.call);
    Annotate(event, "group").set_string_value(Printable(result_.groups[call_class.group].name));
    Annotate(event, "bytes").set_int_value(call_class.size.value());
    if (!call.origin.empty())
      Annotate(event, "origin").set_string_value(Printable(call.origin.text()));
    if (placed.wait) {
      const Nanos split = start + *placed.wait;
      if (split > start) AddSlice(track, side, {start, split}, "wait");
      AddSlice(track, side, {split, end},
               FiguresOf(call, side)->upper_bound ? "transfer (upper bound)" : "transfer");
    }
    End(track, side, end);
  }

  void AddSlice(TrackId track, RunSide side, TimeSpan span, std::string_view name) {
    Begin(track, side, span.start, name);
    End(track, side, span.end);
  }

  TrackEvent& Begin(TrackId track, RunSide side, Nanos time, std::string_view name) {
    return writer_.AddEvent(TrackEvent::TYPE_SLICE_BEGIN, track, time - origins_[side], name,
                            names_[side]);
  }

  void End(TrackId track, RunSide side, Nanos time) {
    writer_.AddEvent(TrackEvent::TYPE_SLICE_END, track, time - origins_[side]);
  }

  const Result& result_;
  const RunTimeline timeline_;
  BySide<std::string> names_;
  // The earliest time of each run, which the trace shows as 0.
  BySide<Nanos> origins_;
  PacketWriter writer_;
};

}  // namespace

std::string PerfettoTrace(const Result& result, std::string_view document, const Notes& notes) {
  return TraceBuilder(result, document).Build(notes);
}

}  // namespace commreplay
