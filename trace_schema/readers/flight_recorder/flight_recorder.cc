#include "trace_schema/readers/flight_recorder/flight_recorder.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/flight_recorder/dump.h"
#include "trace_schema/readers/flight_recorder/pickle.h"
#include "trace_schema/readers/pytorch/calls/layer.h"
#include "trace_schema/readers/pytorch/fsdp.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/scopes.h"

// In the templates, View is JsonView or PickleView.

namespace commreplay::flight_recorder {
namespace {

template <typename View>
std::string TextOf(View value) {
  if (const std::optional<int64_t> number = value.AsInt()) return std::to_string(*number);
  return std::string(value.AsString().value_or(""));
}

template <typename View>
std::optional<int64_t> CounterOf(View value) {
  // Leaves room for arithmetic, and for nanoseconds since the epoch.
  constexpr int64_t kLimit = int64_t{1} << 62;
  const std::optional<int64_t> number = value.AsInt();
  return number && *number >= 0 && *number < kLimit ? number : std::nullopt;
}

template <typename View>
std::vector<DumpedTensor> DecodeTensors(View shapes, View types) {
  std::vector<DumpedTensor> tensors;
  shapes.ForEachElement([&](View shape) {
    int64_t elements = shape.is_array() ? 1 : -1;
    shape.ForEachElement([&](View extent) {
      elements = pytorch::SaturatingProduct(elements, extent.AsInt().value_or(-1));
    });
    tensors.push_back({elements});
  });
  size_t next = 0;
  types.ForEachElement([&](View type) {
    if (next < tensors.size()) tensors[next++].type = TextOf(type);
  });
  return tensors;
}

// The innermost frame comes first.
template <typename View>
void DecodeStack(View frames, Entry& entry) {
  const std::string_view innermost = frames[0].Find("name").AsString().value_or("");
  entry.is_single_message = innermost == "isend" || innermost == "irecv";
  frames.ForEachElement([&](View frame) {
    const std::string_view function = frame.Find("name").AsString().value_or("");
    const std::string_view file = frame.Find("filename").AsString().value_or("");
    entry.is_single_message &= function != "batch_isend_irecv";
    entry.in_fsdp_reduction |= pytorch::IsFsdpReductionFrame(function, file);
    if (entry.origin.empty() && pytorch::IsSourceOfModel(file)) {
      entry.origin = pytorch::DescribeFrame(file, frame.Find("line").AsInt().value_or(0), function);
    }
  });
}

template <typename View>
Entry DecodeEntry(View fields) {
  Entry entry{.name = TextOf(fields.Find("profiling_name"))};
  if (entry.name.empty()) return entry;
  entry.record_id = CounterOf(fields.Find("record_id"));
  entry.group_id = CounterOf(fields.Find("pg_id"));
  const View group = fields.Find("process_group");
  entry.group_name = TextOf(group.is_array() ? group[0] : group);
  entry.group_description = TextOf(group[1]);
  entry.collective_sequence = CounterOf(fields.Find("collective_seq_id"));
  entry.message_sequence = CounterOf(fields.Find("p2p_seq_id"));
  if (!entry.collective_sequence) {
    entry.collective_sequence = entry.message_sequence = CounterOf(fields.Find("seq_id"));
  }
  entry.inputs = DecodeTensors(fields.Find("input_sizes"), fields.Find("input_dtypes"));
  entry.outputs = DecodeTensors(fields.Find("output_sizes"), fields.Find("output_dtypes"));
  if (const auto created = CounterOf(fields.Find("time_created_ns")))
    entry.created = Nanos(*created);
  const double micros = fields.Find("duration_ms").AsDouble().value_or(0) * 1e3;
  if (micros > 0 && micros < ToMicros(kMaxDuration))
    entry.duration = Nanos(std::llround(micros * 1e3));
  entry.completed = fields.Find("state").AsString().value_or("completed") == "completed";
  entry.retired = fields.Find("retired").AsBool().value_or(true);
  DecodeStack(fields.Find("frames"), entry);
  return entry;
}

template <typename View>
DumpedGroup DecodeGroup(View config) {
  DumpedGroup group{.description = TextOf(config.Find("desc"))};
  const View ranks = config.is_array() ? config : config.Find("ranks");
  ranks.ForEachElement([&](View rank) { group.members.push_back(rank.AsInt().value_or(-1)); });
  const auto list = pytorch::ParseTextList(ranks.AsString().value_or(""));
  if (list && !list->shortened) group.members = list->values;
  return group;
}

// JSON has these numbers as text.
template <typename View>
GroupStatus DecodeStatus(View status) {
  return {.issued = pytorch::ParseInteger(TextOf(status.Find("last_enqueued_collective"))),
          .finished = pytorch::ParseInteger(TextOf(status.Find("last_completed_collective")))};
}

bool IsHeaderKey(std::string_view key) {
  return key == "version" || key == "pg_config" || key == "pg_status" || key == "nccl_version" ||
         key == "comm_lib_version";
}

template <typename View>
void DecodeHeader(std::string_view key, View value, Dump& dump) {
  if (key == "version") {
    dump.version = TextOf(value);
  } else if (key == "pg_config") {
    dump.has_group_table = true;
    value.ForEachField([&](std::string_view name, View config) {
      dump.groups[std::string(name)] = DecodeGroup(config);
    });
  } else if (key == "pg_status") {
    value.ForEachField([&](std::string_view id, View status) {
      if (const auto number = pytorch::ParseInteger(id))
        dump.statuses[*number] = DecodeStatus(status);
    });
  } else {
    dump.library_version = TextOf(value);
  }
}

// Other programs' files have "entries" too. Of a run of strangers one is kept, to report if the
// file turns out to be a dump.
void AddEntry(Entry entry, std::vector<Entry>& entries) {
  if (entry.name.empty() && !entries.empty() && entries.back().name.empty()) return;
  entries.push_back(std::move(entry));
}

bool IsDump(const Dump& dump) {
  return (!dump.version.empty() && dump.has_group_table) ||
         std::ranges::any_of(dump.entries, [](const Entry& entry) { return !entry.name.empty(); });
}

absl::StatusOr<std::vector<FileRecord>> RecordsOf(const Dump& dump) {
  std::vector<FileRecord> records(1);
  if (dump.groups.empty() && dump.entries.empty()) {
    records.front().summary = {.role = Role::kUnread};
    records.front().summary.fault =
        "it is a dump of a flight recorder that recorded nothing. From PyTorch 2.15, "
        "_dump_nccl_trace() reads a recorder that NCCL no longer uses; docs/recording.md has a "
        "recipe for every release";
    return records;
  }
  CR_ASSIGN_OR_RETURN(records.front(), ToFileRecord(dump));
  return records;
}

class EntryBatch : public JsonBatch {
 public:
  explicit EntryBatch(Dump& dump) : dump_(dump) {}

  absl::Status Add(JsonView element) override {
    AddEntry(DecodeEntry(element), entries_);
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    for (Entry& entry : entries_) AddEntry(std::move(entry), dump_.entries);
    if (std::ssize(dump_.entries) <= kMaxCallsPerRank) return absl::OkStatus();
    return InputError("it holds more than the limit of {} calls a rank; dump fewer entries",
                      kMaxCallsPerRank);
  }

 private:
  Dump& dump_;
  std::vector<Entry> entries_;
};

class JsonDumpReader : public JsonReader {
 public:
  Handling OnKey(std::string_view key) override {
    if (key == "entries") return Handling::kStream;
    return IsHeaderKey(key) ? Handling::kWhole : Handling::kSkip;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    DecodeHeader(key, value, dump_);
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<EntryBatch>(dump_); }
  bool Recognised() const override { return IsDump(dump_); }
  absl::StatusOr<std::vector<FileRecord>> Finish() override { return RecordsOf(dump_); }

 private:
  Dump dump_;
};

// Checkpoints are pickles too, and must not be read through.
bool LooksLikePickledDump(std::string_view head) {
  const auto has = [&](std::string_view key) { return head.find(key) != std::string_view::npos; };
  return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 &&
         (has("profiling_name") || (has("pg_config") && has("version")));
}

absl::StatusOr<std::vector<FileRecord>> ReadPickledDump(const InputStream& stream,
                                                        const FileOptions& /*options*/) {
  std::string bytes;
  for (size_t filled = 0; filled == bytes.size() && filled <= kMaxPickleBytes;) {
    bytes.resize(std::min<size_t>(2 * filled + kHeadBytes, kMaxPickleBytes + 1));
    const FillResult read = Fill(stream.bytes, std::span(bytes).subspan(filled));
    CR_RETURN_IF_ERROR(read.status);
    filled += read.size;
    if (filled == bytes.size()) continue;
    bytes.resize(filled);
    break;
  }
  CR_ASSIGN_OR_RETURN(const Pickle pickle, ParsePickle(bytes));
  const PickleView root(pickle);
  Dump dump;
  root.ForEachField([&](std::string_view key, PickleView value) {
    if (IsHeaderKey(key)) DecodeHeader(key, value, dump);
  });
  root.Find("entries").ForEachElement(
      [&](PickleView fields) { AddEntry(DecodeEntry(fields), dump.entries); });
  if (!IsDump(dump)) return std::vector<FileRecord>();
  return RecordsOf(dump);
}

}  // namespace

std::unique_ptr<JsonReader> NewJsonDumpReader() { return std::make_unique<JsonDumpReader>(); }

StreamFormat PickledDumpFormat() { return {LooksLikePickledDump, ReadPickledDump}; }

}  // namespace commreplay::flight_recorder
