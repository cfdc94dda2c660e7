#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <map>
#include <memory>

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload.pb.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

void Store(TimeSpan span, stored::Span& out) {
  out.set_start(span.start.count());
  out.set_duration(span.duration().count());
}

void Store(const Op& op, stored::Op& out) {
  out.set_kind(std::string(Name(op.kind)));
  out.set_dtype(std::string(Name(op.type)));
  out.set_reduce_op(std::string(Name(op.reduce_op)));
  out.set_reduce_op_assumed(op.reduce_op_assumed);
  out.set_in_place(op.in_place);
  out.set_input_misalignment(op.input_misalignment);
  out.set_output_misalignment(op.output_misalignment);
  out.set_size_unknown(op.size_unknown);
  out.set_root_or_peer(op.root_or_peer.value());
  out.set_tag(op.tag);
  out.set_per_member(op.per_member);
  out.set_input(op.input.value());
  out.set_output(op.output.value());
  if (!op.splits) return;
  for (const Elements share : op.splits->input) out.add_input_splits(share.value());
  for (const Elements share : op.splits->output) out.add_output_splits(share.value());
}

void Store(const Call& call, stored::Call& out) {
  for (const Op& op : call.ops) Store(op, *out.add_ops());
  out.set_group_slot(call.group_slot);
  if (call.sequence) out.set_sequence(*call.sequence);
  out.set_batching(std::string(kBatchingNames[static_cast<int>(call.batching)]));
  out.set_splits_unrecorded(call.splits_unrecorded);
  out.set_unfinished(call.unfinished);
  out.set_in_graph(call.in_graph);
  out.set_issued(call.issued.count());
  if (call.work) Store(*call.work, *out.mutable_work());
}

void Store(const OmittedCalls& omitted, stored::OmittedCalls& out) {
  out.set_family(omitted.family);
  if (omitted.step_number) out.set_step_number(*omitted.step_number);
  out.set_calls(static_cast<uint32_t>(omitted.calls));
  if (omitted.time) out.set_time(omitted.time->count());
}

class Encoder {
 public:
  explicit Encoder(std::string& bytes) : stream_(&bytes), coded_(&stream_) {}

  void Write(const Workload& workload) {
    stored::Job& job = *record_.mutable_job();
    job.set_world_size(workload.world_size);
    job.set_has_recording_costs(true);
    job.set_captured(workload.captured);
    const OwnStep& own = workload.own_step;
    job.set_own_step(own.length.count());
    job.set_own_step_given(own.basis == Basis::kGiven);
    if (own.low) job.set_low_end(own.low->count());
    if (own.high) job.set_high_end(own.high->count());
    if (own.fitted_cut) job.set_host_cut(*own.fitted_cut);
    Flush();
    Notes notes;
    for (const Note& note : workload.notes) {
      // That one is of a run, and whatever runs the file says it anew.
      if (note.code != NoteCode::kHostLimitsRecording) AddNote(notes, WithoutPrivateText(note));
    }
    for (const Note& note : notes) {
      record_.mutable_note()->set_code(std::string(Name(note.code)));
      record_.mutable_note()->set_kind(note.kind);
      record_.mutable_note()->set_message(note.message);
      Flush();
    }
    for (const Group& group : workload.groups) Write(group);
    for (const RankTrace& trace : workload.ranks) {
      if (programs_.try_emplace(trace.program.get(), programs_.size()).second)
        Write(*trace.program);
    }
    Nanos earliest = Nanos::max();
    for (const RankTrace& trace : workload.ranks) {
      if (trace.program->timed) earliest = std::min(earliest, trace.origin);
    }
    for (const RankTrace& trace : workload.ranks) Write(trace, earliest);
    record_.set_end(true);
    Flush();
  }

 private:
  void Flush() {
    coded_.WriteVarint64(record_.ByteSizeLong());
    record_.SerializeWithCachedSizes(&coded_);
    record_.Clear();
  }

  void Write(const Group& group) {
    stored::Group& out = *record_.mutable_group();
    out.set_name(group.name);
    out.set_description(group.description);
    for (const GlobalRank member : group.members) out.add_members(member.value());
    out.set_on_hosts(group.fabric == Fabric::kHost);
    Flush();
  }

  void Write(const Program& program) {
    record_.mutable_program()->set_timed(program.timed);
    for (const Fabric lane : program.lanes)
      record_.mutable_program()->add_lane_on_host(lane == Fabric::kHost);
    Flush();
    for (const Step& step : program.steps) {
      stored::Step& out = *record_.mutable_step();
      if (step.number) out.set_number(*step.number);
      if (step.span) Store(*step.span, *out.mutable_span());
      Flush();
    }
    for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
      const Node& node = program.nodes[index];
      stored::Node& out = *record_.mutable_node();
      if (node.lane != kCommunicatorLane) out.set_lane(node.lane);
      if (node.step != kNoIndex) out.set_step(node.step);
      out.set_duration(node.duration.count());
      out.set_recording_cost(node.recording_cost.count());
      for (const int32_t earlier : node.after) out.add_after(index - earlier);
      if (node.is_call()) Store(program.calls[node.call], *out.mutable_call());
      Flush();
    }
  }

  void Write(const RankTrace& trace, Nanos earliest) {
    stored::Rank& out = *record_.mutable_rank();
    out.set_rank(trace.rank.value());
    if (!trace.host.empty())
      out.set_host(hosts_.try_emplace(trace.host, hosts_.size()).first->second);
    out.set_device(trace.device);
    out.set_library_version(trace.library_version);
    out.set_inferred(trace.inferred);
    if (trace.program->timed) out.set_origin((trace.origin - earliest).count());
    for (const Membership& membership : trace.groups) {
      out.add_groups(membership.group);
      out.add_own_ranks(membership.own_rank.value());
    }
    out.set_program(programs_.at(trace.program.get()));
    for (const OmittedCalls& omitted : trace.omitted) Store(omitted, *out.add_omitted());
    Flush();
  }

  google::protobuf::io::StringOutputStream stream_;
  google::protobuf::io::CodedOutputStream coded_;
  stored::Record record_;
  std::map<const Program*, int32_t> programs_;
  std::map<std::string, int32_t> hosts_;
};

absl::StatusOr<std::string> Compress(std::string_view bytes) {
  // Higher levels gain a few percent and take many times as long.
  constexpr int kLevel = 12;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (ZSTD_isError(size)) return RunError("cannot compress: {}", ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

}  // namespace

absl::StatusOr<std::string> EncodeWorkloadFile(const Workload& workload) {
  std::string bytes = fmt::format("{}{}\n", kWorkloadMagic, kWorkloadFormatVersion);
  Encoder(bytes).Write(workload);
  // What cannot be read back must not pass for a copy of the job.
  CR_RETURN_IF_ERROR(InContext(DecodeWorkloadFile(bytes, "").status(),
                               "the job cannot be stored as a workload file"));
  return Compress(bytes);
}

}  // namespace commreplay
