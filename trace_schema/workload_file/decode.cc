#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "google/protobuf/io/coded_stream.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/workload.h"
#include "trace_schema/workload_file/workload.pb.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

// These bound what a small file can make us allocate.
constexpr uint32_t kMaxRecordBytes = 32 << 20;
constexpr int64_t kMaxRecords = int64_t{1} << 25;

Fabric FabricOf(bool on_hosts) { return on_hosts ? Fabric::kHost : Fabric::kDevice; }

// Clamped just past the limit, which validation then refuses, so that no sum overflows.
Nanos TimeOf(int64_t nanos) {
  return std::clamp(Nanos(nanos), -kMaxDuration - Nanos(1), kMaxDuration + Nanos(1));
}

TimeSpan SpanOf(const stored::Span& span) {
  return {TimeOf(span.start()), TimeOf(span.start()) + TimeOf(span.duration())};
}

std::optional<ReduceOp> ReduceOpNamed(std::string_view name) {
  for (const ReduceOp op :
       {ReduceOp::kSum, ReduceOp::kProduct, ReduceOp::kMax, ReduceOp::kMin, ReduceOp::kAverage}) {
    if (Name(op) == name) return op;
  }
  return std::nullopt;
}

absl::StatusOr<Op> OpOf(const stored::Op& in) {
  const std::optional<Kind> kind = KindNamed(in.kind());
  const std::optional<DataType> type = DataTypeNamed(in.dtype());
  const std::optional<ReduceOp> reduce_op = ReduceOpNamed(in.reduce_op());
  if (!kind || !type || !reduce_op) return InputError("an unknown kind, dtype or reduce op");
  Op op{.kind = *kind,
        .type = *type,
        .reduce_op = *reduce_op,
        .reduce_op_assumed = in.reduce_op_assumed(),
        .in_place = in.in_place(),
        .input_misalignment = static_cast<uint8_t>(in.input_misalignment()),
        .output_misalignment = static_cast<uint8_t>(in.output_misalignment()),
        .size_unknown = in.size_unknown(),
        .root_or_peer = GroupRank(in.root_or_peer()),
        .tag = in.tag(),
        .input = Elements(in.input()),
        .output = Elements(in.output()),
        .per_member = in.per_member()};
  if (in.input_splits().empty() && in.output_splits().empty()) return op;
  op.splits = std::make_shared<const Splits>(
      Splits{std::vector<Elements>(in.input_splits().begin(), in.input_splits().end()),
             std::vector<Elements>(in.output_splits().begin(), in.output_splits().end())});
  return op;
}

absl::StatusOr<Call> CallOf(const stored::Call& in, int32_t step) {
  const auto* const batching = std::ranges::find(kBatchingNames, in.batching());
  if (batching == kBatchingNames.end()) return InputError("an unknown kind of batching");
  Call call{.group_slot = in.group_slot(),
            .step = step,
            .batching = static_cast<Batching>(batching - kBatchingNames.begin()),
            .splits_unrecorded = in.splits_unrecorded(),
            .unfinished = in.unfinished(),
            .issued = TimeOf(in.issued()),
            .in_graph = in.in_graph()};
  for (const stored::Op& op : in.ops()) {
    CR_ASSIGN_OR_RETURN(call.ops.emplace_back(), OpOf(op));
  }
  if (in.has_sequence()) call.sequence = in.sequence();
  if (in.has_work()) call.work = SpanOf(in.work());
  return call;
}

class Decoder {
 public:
  explicit Decoder(const std::string& source) : source_(source) {}

  absl::Status Add(const stored::Record& record) {
    if ((record.has_step() || record.has_node()) && programs_.empty()) {
      return InputError("a step or node outside any program");
    }
    if (record.has_job()) Add(record.job());
    if (record.has_note()) {
      const stored::Note& note = record.note();
      workload_.notes.push_back(StoredNote(note.kind(), note.message(), note.code()));
    }
    if (record.has_group()) Add(record.group());
    if (record.has_program()) Add(record.program());
    if (record.has_step()) Add(record.step());
    if (record.has_node()) return Add(record.node());
    return record.has_rank() ? Add(record.rank()) : absl::OkStatus();
  }

  Workload Take() && {
    // The low end of a GPU job needs none.
    if (!has_recording_costs_ && workload_.IsTimed() &&
        !HasNote(workload_.notes, NoteCode::kGeneratedJob) &&
        std::ranges::count(workload_.groups, Fabric::kDevice, &Group::fabric) == 0) {
      AddNote(workload_.notes, NoteCode::kRecordingCostUnknown,
              "This workload file does not say what recording cost the job, so its own step may be "
              "shorter than any figure here. Give --step-time, or convert the traces again.");
    }
    return std::move(workload_);
  }

 private:
  void Add(const stored::Job& in) {
    workload_.world_size = in.world_size();
    has_recording_costs_ = in.has_recording_costs();
    workload_.captured = in.captured();
    OwnStep& own = workload_.own_step;
    if (in.own_step() != 0) {
      own = {in.own_step_given() ? Basis::kGiven : Basis::kMeasured, TimeOf(in.own_step())};
      if (in.has_host_cut()) own.fitted_cut = in.host_cut();
    }
    if (!in.has_low_end() || !in.has_high_end()) return;
    own.low = TimeOf(in.low_end());
    own.high = TimeOf(in.high_end());
  }

  void Add(const stored::Group& in) {
    workload_.groups.push_back({in.name(), in.description(),
                                std::vector<GlobalRank>(in.members().begin(), in.members().end()),
                                FabricOf(in.on_hosts())});
  }

  void Add(const stored::Program& in) {
    Program& program = *programs_.emplace_back(std::make_shared<Program>());
    program.timed = in.timed();
    program.lanes.clear();
    for (const bool on_host : in.lane_on_host()) program.lanes.push_back(FabricOf(on_host));
  }

  void Add(const stored::Step& in) {
    Step& step = programs_.back()->steps.emplace_back();
    if (in.has_number()) step.number = in.number();
    if (in.has_span()) step.span = SpanOf(in.span());
  }

  absl::Status Add(const stored::Node& in) {
    Program& program = *programs_.back();
    Node node{.lane = in.has_lane() ? in.lane() : kCommunicatorLane,
              .step = in.has_step() ? in.step() : kNoIndex,
              .duration = TimeOf(in.duration()),
              .recording_cost = TimeOf(in.recording_cost())};
    for (const int32_t back : in.after()) {
      node.after.push_back(static_cast<int32_t>(program.nodes.size()) - std::max(back, 0));
    }
    if (in.has_call()) {
      node.call = static_cast<int32_t>(program.calls.size());
      CR_ASSIGN_OR_RETURN(program.calls.emplace_back(), CallOf(in.call(), node.step));
      for (Op& op : program.calls.back().ops) splits_.Share(op);
    }
    program.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  absl::Status Add(const stored::Rank& in) {
    if (in.program() < 0 || in.program() >= std::ssize(programs_) ||
        in.groups_size() != in.own_ranks_size()) {
      return InputError("a rank without a program or its groups");
    }
    RankTrace trace{.rank = GlobalRank(in.rank()),
                    .source = source_,
                    .host = in.has_host() ? fmt::format("host-{}", in.host()) : "",
                    .device = in.device(),
                    .library_version = in.library_version(),
                    .inferred = in.inferred(),
                    // Unaligned clocks may be years apart; this only keeps sums from overflowing.
                    .origin = std::clamp(Nanos(in.origin()), Nanos(0), Nanos::max() / 4),
                    .program = programs_[in.program()]};
    for (int slot = 0; slot < in.groups_size(); ++slot) {
      trace.groups.push_back({in.groups(slot), GroupRank(in.own_ranks(slot))});
    }
    for (const stored::OmittedCalls& stored : in.omitted()) {
      OmittedCalls& omitted = trace.omitted.emplace_back(OmittedCalls{stored.family()});
      if (stored.has_step_number()) omitted.step_number = stored.step_number();
      omitted.calls = stored.calls();
      if (stored.has_time()) omitted.time = std::max(TimeOf(stored.time()), Nanos(0));
    }
    workload_.ranks.push_back(std::move(trace));
    return absl::OkStatus();
  }

  const std::string& source_;
  Workload workload_;
  bool has_recording_costs_ = false;
  std::vector<std::shared_ptr<Program>> programs_;
  SplitsPool splits_;
};

absl::StatusOr<Workload> DecodeRecords(std::string_view bytes, const std::string& source) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  Decoder decoder(source);
  stored::Record record;
  for (int64_t count = 0; !record.has_end(); ++count) {
    uint32_t size = 0;
    if (!input.ReadVarint32(&size) || size > bytes.size() - input.CurrentPosition()) {
      return InputError("it stops before its end");
    }
    if (size > kMaxRecordBytes || count > kMaxRecords) {
      return InputError("it passes the limit of {} records of {} bytes each", kMaxRecords,
                        kMaxRecordBytes);
    }
    if (!record.ParseFromArray(bytes.data() + input.CurrentPosition(), static_cast<int>(size))) {
      return InputError("record {} is damaged", count);
    }
    if (!input.Skip(static_cast<int>(size))) return InputError("it stops before its end");
    CR_RETURN_IF_ERROR(InContext(decoder.Add(record), fmt::format("record {}", count)));
  }
  if (input.CurrentPosition() < std::ssize(bytes)) return InputError("it goes on after its end");
  Workload workload = std::move(decoder).Take();
  CR_RETURN_IF_ERROR(Validate(workload));
  return workload;
}

}  // namespace

absl::StatusOr<Workload> DecodeWorkloadFile(std::string_view contents, const std::string& source) {
  const size_t line_end = contents.find('\n');
  int version = 0;
  if (!contents.starts_with(kWorkloadMagic) || line_end == std::string_view::npos ||
      !absl::SimpleAtoi(std::string(contents.substr(0, line_end).substr(kWorkloadMagic.size())),
                        &version) ||
      version < 1) {
    return InputError("the workload file's first line is damaged; convert the traces again");
  }
  if (version > kWorkloadFormatVersion) {
    return InputError(
        "the workload file has format {}, and this commreplay reads up to {}; upgrade it", version,
        kWorkloadFormatVersion);
  }
  if (contents.size() > kMaxWorkloadBytes) {
    return InputError("the workload passes the limit of 1 GiB; convert fewer --steps");
  }
  absl::StatusOr<Workload> workload = DecodeRecords(contents.substr(line_end + 1), source);
  if (workload.ok()) return workload;
  return InputError("the workload file cannot be used: {}; convert the traces again",
                    Message(workload.status()));
}

}  // namespace commreplay
