#include "trace_schema/writers/writers.h"

#include <map>
#include <string_view>

#include "fmt/ranges.h"

namespace commreplay {
namespace {

constexpr int64_t kRootId = 1;
constexpr int64_t kThreadId = 2;

// The JSON of a node's inputs or outputs, as three parallel lists.
struct Arguments {
  std::vector<std::string> values;
  std::vector<std::string> shapes;
  std::vector<std::string> types;

  Arguments& Add(std::string value, std::string_view type, std::string shape = "[]") {
    values.push_back(std::move(value));
    shapes.push_back(std::move(shape));
    types.push_back(fmt::format("\"{}\"", type));
    return *this;
  }
  Arguments& Add(int64_t number) { return Add(std::to_string(number), "Int"); }
  Arguments& Add(const std::vector<Elements>& list) {
    return Add(fmt::format("[{}]", fmt::join(list, ", ")),
               fmt::format("GenericList[{}]",
                           fmt::join(std::vector<std::string_view>(list.size(), "Int"), ",")));
  }

  std::string Json() const {
    return fmt::format(R"({{"values": [{}], "shapes": [{}], "types": [{}]}})",
                       fmt::join(values, ", "), fmt::join(shapes, ", "), fmt::join(types, ", "));
  }
};

std::string_view RecordName(Kind kind) {
  if (kind == Kind::kAllReduce) return "allreduce";
  if (kind == Kind::kAllGather) return "_allgather_base";
  if (kind == Kind::kReduceScatter) return "_reduce_scatter_base";
  return kind == Kind::kAllToAll ? "all_to_allv" : Name(kind);
}

// PyTorch gives each group a name of its own. Generated names are plain words.
std::string NameOf(const Workload& workload, int32_t group) {
  return fmt::format("{}-{}", workload.groups[group].name, workload.groups[group].members.front());
}

class TraceWriter {
 public:
  TraceWriter(const Workload& workload, const RankTrace& trace)
      : workload_(workload), trace_(trace), program_(*trace.program) {}

  std::string Write() && {
    text_ = fmt::format(
        R"({{"schema": "1.1.1-chakra.0.0.4", "generated_by": "commreplay synth", "pid": {}, "nodes": [)",
        1000 + trace_.rank.value());
    WriteGroupTable();
    int32_t step = kNoIndex;
    for (const Node& node : program_.nodes) {
      if (node.step != step) {
        if (step != kNoIndex) EndStep(step);
        step = node.step;
        parent_ = ++last_id_;
      }
      for (const int32_t earlier : node.after) WriteWait(program_.nodes[earlier].call);
      if (node.is_call()) WriteCall(node.call);
    }
    EndStep(step);
    WriteNode(kThreadId, kRootId, "[pytorch|profiler|execution_trace|thread]");
    WriteNode(kRootId, kRootId, "[pytorch|profiler|execution_trace|process]");
    text_.back() = '\n';
    return text_ + "]}\n";
  }

 private:
  void WriteNode(int64_t id, int64_t parent, std::string_view name, const Arguments& inputs = {},
                 const Arguments& outputs = {}) {
    text_ += fmt::format(
        "\n"
        R"({{"id": {0}, "name": "{1}", "ctrl_deps": {2}, "inputs": {3}, "outputs": {4}, )"
        R"("attrs": [{{"name": "rf_id", "type": "uint64", "value": {0}}}, )"
        R"({{"name": "tid", "type": "uint64", "value": 1}}]}},)",
        id, name, parent, inputs.Json(), outputs.Json());
  }

  void EndStep(int32_t step) {
    WriteNode(parent_, kThreadId, fmt::format("ProfilerStep#{}", *program_.steps[step].number));
  }

  void WriteGroupTable() {
    std::vector<std::string> entries;
    for (const Membership& membership : trace_.groups) {
      const Group& group = workload_.groups[membership.group];
      const std::vector<GlobalRank> none;
      entries.push_back(fmt::format(
          R"({{\"pg_name\": \"{}\", \"pg_desc\": \"{}\", \"backend_config\": \"cuda:nccl\", \"ranks\": [{}], \"group_size\": {}}})",
          NameOf(workload_, membership.group), group.name,
          fmt::join(group.size() == workload_.world_size ? none : group.members, ", "),
          group.size()));
    }
    WriteNode(++last_id_, kThreadId, "## process_group:init ##",
              Arguments().Add(fmt::format("\"[{}]\"", fmt::join(entries, ", ")), "String"));
  }

  // Each has storage of its own, unless it lies `offset` into `storage`.
  Arguments Tensor(Elements count, DataType type, int64_t storage, Elements offset = Elements(0)) {
    Arguments tensor;
    return tensor.Add(fmt::format(R"([{}, {}, {}, {}, {}, "cuda:0"])", ++last_id_, storage, offset,
                                  count, ElementSize(type)),
                      type == DataType::kFloat32 ? "Tensor(float)" : "Tensor(c10::BFloat16)",
                      fmt::format("[{}]", count));
  }

  void WriteRecord(const Call& call, int64_t sequence, GroupRank rank, std::string_view name,
                   const Splits& splits, Arguments inputs, const Arguments& outputs) {
    const int32_t index = trace_.MembershipOf(call).group;
    const Group& group = workload_.groups[index];
    inputs
        .Add(fmt::format("[{}, {}]", sequence, call.is_point_to_point()), "Tuple[Int,Bool]",
             "[[], []]")
        .Add(fmt::format(R"(["{}", "{}"])", NameOf(workload_, index), group.name),
             "Tuple[String,String]", "[[], []]")
        .Add(rank.value())
        .Add(fmt::format("\"{}\"", name), "String")
        .Add(splits.input)
        .Add(splits.output)
        .Add(group.members[0].value())
        .Add((group.members[1] - group.members[0]).value())
        .Add(group.size());
    WriteNode(++last_id_, parent_, "record_param_comms", inputs, outputs);
  }

  void WriteCall(int32_t index) {
    const Call& call = program_.calls[index];
    const GroupRank own_rank = trace_.MembershipOf(call).own_rank;
    const int64_t sequence = unwaited_[index] = call.sequence ? *call.sequence : ++batches_;
    for (const Op& op : call.ops) {
      const bool is_message = IsPointToPoint(op.kind);
      const Elements message = std::max(op.input, op.output);
      const int64_t storage = ++last_id_;
      const Arguments output = Tensor(is_message ? message : op.output, op.type, storage);
      const Arguments input = is_message || op.kind == Kind::kAllReduce ? output
                              : op.in_place
                                  ? Tensor(op.input, op.type, storage, op.input * own_rank.value())
                                  : Tensor(op.input, op.type, ++last_id_);
      WriteRecord(call, sequence, is_message ? op.root_or_peer : own_rank, RecordName(op.kind),
                  op.splits ? *op.splits : Splits(), input, output);
    }
    if (call.is_point_to_point()) WriteNode(++last_id_, parent_, "nccl:coalesced");
  }

  void WriteWait(int32_t index) {
    const auto unwaited = unwaited_.find(index);
    if (unwaited == unwaited_.end()) return;
    const Call& call = program_.calls[index];
    WriteRecord(call, unwaited->second, trace_.MembershipOf(call).own_rank, "wait", {}, {}, {});
    unwaited_.erase(unwaited);
  }

  const Workload& workload_;
  const RankTrace& trace_;
  const Program& program_;
  std::string text_;
  int64_t last_id_ = kThreadId;
  int64_t parent_ = kThreadId;
  int64_t batches_ = 0;
  // The sequence numbers of calls, until they are waited for.
  std::map<int32_t, int64_t> unwaited_;
};

}  // namespace

std::string GeneratedExecutionTrace(const Workload& workload, const RankTrace& trace) {
  return TraceWriter(workload, trace).Write();
}

}  // namespace commreplay
