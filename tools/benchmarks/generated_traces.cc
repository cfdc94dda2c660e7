#include "tools/benchmarks/generated_traces.h"

#include <array>
#include <random>
#include <string>
#include <string_view>

#include "fmt/format.h"

namespace commreplay {
namespace {

constexpr int kCallsPerStep = 10;
constexpr std::array<std::string_view, 5> kOperators = {
    "aten::addmm", "aten::as_strided", "aten::mul", "aten::native_layer_norm", "aten::copy_"};

// Collects the elements of a trace's one large array.
class ElementWriter {
 public:
  explicit ElementWriter(std::ostream& out) : out_(out) {}

  void Add(const std::string& element) {
    out_ << (bytes_ == 0 ? "\n" : ",\n") << element;
    bytes_ += static_cast<int64_t>(element.size()) + 2;
  }
  int64_t bytes() const { return bytes_; }

 private:
  std::ostream& out_;
  int64_t bytes_ = 0;
};

struct Arguments {
  std::string values, shapes, types;
};

std::string Node(int64_t id, std::string_view name, int64_t parent, const Arguments& inputs,
                 const Arguments& outputs, std::string_view more_attributes = "") {
  return fmt::format(R"(    {{
      "id": {0}, "name": "{1}", "ctrl_deps": {2},
      "inputs": {{"values": [{3}], "shapes": [{4}], "types": [{5}]}},
      "outputs": {{"values": [{6}], "shapes": [{7}], "types": [{8}]}},
      "attrs": [{{"name": "rf_id", "type": "uint64", "value": {0}}},)"
                     R"({{"name": "fw_parent", "type": "uint64", "value": 0}},)"
                     R"({{"name": "seq_id", "type": "int64", "value": -1}},)"
                     R"({{"name": "scope", "type": "uint64", "value": 0}},)"
                     R"({{"name": "tid", "type": "uint64", "value": 1}},)"
                     R"({{"name": "fw_tid", "type": "uint64", "value": 0}},)"
                     R"({{"name": "op_schema", "type": "string", "value": ""}},)"
                     R"({{"name": "kernel_backend", "type": "string", "value": ""}},)"
                     R"({{"name": "kernel_file", "type": "string", "value": ""}}{9}]
    }})",
                     id, name, parent, inputs.values, inputs.shapes, inputs.types, outputs.values,
                     outputs.shapes, outputs.types, more_attributes);
}

std::string Tensor(int64_t id, int64_t elements) {
  return fmt::format(R"([{},{},0,{},4,"cuda:0"])", id, id + 1, elements);
}

std::string OperatorNode(int64_t id, int64_t parent, std::mt19937& random) {
  const int64_t rows = 32 << random() % 8;
  const std::string_view name = kOperators[random() % kOperators.size()];
  return Node(
      id, name, parent,
      {fmt::format("{},{},1,1", Tensor(random() % id, rows * 1024), Tensor(id - 3, 1024)),
       fmt::format("[{},1024],[1024],[],[]", rows),
       R"x("Tensor(float)","Tensor(float)","Int","Int")x"},
      {Tensor(id + 1, rows * 1024), fmt::format("[{},1024]", rows), R"x("Tensor(float)")x"});
}

std::string AllReduceNode(int64_t id, int64_t parent, int64_t sequence) {
  const Arguments tensors{fmt::format("[{}]", Tensor(id + 1, 4096)), "[[4096]]",
                          R"("GenericList[Tensor(float)]")"};
  const Arguments inputs{
      fmt::format(R"({},[{},false],["0","default_pg"],0,"allreduce",[],[],0,1,2)", tensors.values,
                  sequence),
      tensors.shapes + ",[[],[]],[[],[]],[],[],[],[],[],[],[]",
      tensors.types + R"(,"Tuple[Int,Bool]","Tuple[String,String]","Int","String",)"
                      R"("GenericList[]","GenericList[]","Int","Int","Int")"};
  return Node(id, "record_param_comms", parent, inputs, tensors,
              R"(,{"name": "collective_name", "type": "string", "value": "allreduce"})"
              R"(,{"name": "dtype", "type": "string", "value": "Float"})"
              R"(,{"name": "in_msg_nelems", "type": "uint64", "value": 4096})"
              R"(,{"name": "out_msg_nelems", "type": "uint64", "value": 4096})"
              R"(,{"name": "pg_name", "type": "string", "value": "0"})"
              R"(,{"name": "pg_size", "type": "uint64", "value": 2})");
}

struct Lane {
  int process, thread;
};
constexpr Lane kHost{4000, 4000};
constexpr Lane kComputeStream{0, 7};
constexpr Lane kNcclStream{0, 20};

std::string Span(std::string_view category, std::string_view name, Lane lane, double start,
                 double duration, std::string_view arguments) {
  return fmt::format(R"(  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {},
    "ts": {:.3f}, "dur": {:.3f},
    "args": {{
      {}
    }}
  }})",
                     category, name, lane.process, lane.thread, start, duration, arguments);
}

std::string Flow(char phase, int64_t id, Lane lane, double time) {
  return fmt::format(R"(  {{
    "ph": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {:.3f},
    "cat": "ac2g", "name": "ac2g"
  }})",
                     phase, id, lane.process, lane.thread, time);
}

// An operator, its launch, its kernel and the arrow between them.
void AddLaunch(ElementWriter& events, int64_t id, double time, std::string_view name,
               std::string_view kernel, Lane stream, std::string_view arguments) {
  events.Add(
      Span("cpu_op", name, kHost, time, 11.25,
           fmt::format(R"("External id": {0}, "Record function id": {0}, {1})", id, arguments)));
  events.Add(Span("cuda_runtime", "cudaLaunchKernel", kHost, time + 3, 5.125,
                  fmt::format(R"("External id": {0}, "cbid": 211, "correlation": {0})", id)));
  events.Add(Flow('s', id, kHost, time + 3));
  events.Add(
      Span("kernel", kernel, stream, time + 9, 12.5,
           fmt::format(R"("External id": {0}, "queued": 0, "device": 0, "context": 1, )"
                       R"("stream": {1}, "correlation": {0}, "registers per thread": 32, )"
                       R"("shared memory": 0, "grid": [128, 1, 1], "block": [256, 1, 1]{2})",
                       id, stream.thread,
                       stream.thread == kNcclStream.thread ? fmt::format(", {}", arguments) : "")));
  events.Add(Flow('f', id, stream, time + 9));
}

}  // namespace

int64_t WriteExecutionTrace(std::ostream& out, int64_t bytes) {
  constexpr int64_t kThreadNode = 2;
  out << R"({
  "schema": "1.1.0-chakra.0.0.4", "pid": 4000, "time": "2026-01-05 10:00:00", "start_ts": 1000,
  "nodes": [)";
  ElementWriter nodes(out);
  nodes.Add(Node(kThreadNode, "[pytorch|profiler|execution_trace|thread]", 1, {}, {}));
  nodes.Add(Node(3, "## process_group:init ##", kThreadNode,
                 {R"("[{\"pg_name\": \"0\", \"pg_desc\": \"default_pg\", \"backend_config\": )"
                  R"(\"cuda:nccl\", \"ranks\": [], \"group_size\": 2, \"group_count\": 1}]")",
                  "[]", R"("String")"},
                 {}));
  std::mt19937 random(1);
  int64_t id = 4;
  int64_t calls = 0;
  for (int step = 1; nodes.bytes() < bytes; ++step) {
    const int64_t step_node = id;
    for (int call = 0; call < kCallsPerStep; ++call) {
      for (int i = 0; i < kOperatorsPerCall; ++i)
        nodes.Add(OperatorNode(id += 3, step_node, random));
      nodes.Add(AllReduceNode(id += 3, step_node, ++calls));
    }
    nodes.Add(Node(step_node, fmt::format("ProfilerStep#{}", step), kThreadNode, {}, {}));
    id += 3;
  }
  nodes.Add(Node(1, "[pytorch|profiler|execution_trace|process]", 1, {}, {}));
  out << "\n  ],\n  \"finish_ts\": 9000\n}";
  return calls;
}

int64_t WriteKinetoTrace(std::ostream& out, int64_t bytes) {
  out << R"({
  "schemaVersion": 1,
  "distributedInfo": {"backend": "nccl", "rank": 0, "world_size": 2, "pg_count": 1, "pg_config": [
    {"pg_name": "0", "pg_desc": "default_pg", "backend_config": "cuda:nccl", "pg_size": 2,
     "ranks": [0, 1]}]},
  "traceEvents": [)";
  ElementWriter events(out);
  std::mt19937 random(1);
  double time = 4.2e12;
  const auto next_time = [&] { return time += 15 + static_cast<double>(random() % 9000) / 1000; };
  int64_t id = 0;
  int64_t calls = 0;
  for (int step = 1; events.bytes() < bytes; ++step) {
    const double step_start = time;
    for (int call = 0; call < kCallsPerStep; ++call, ++calls) {
      for (int i = 0; i < kOperatorsPerCall; ++i) {
        AddLaunch(events, ++id, next_time(), kOperators[random() % kOperators.size()],
                  "void at::native::vectorized_elementwise_kernel<4, at::native::Functor<float>, "
                  "at::detail::Array<char*, 3> >(int, at::detail::Array<char*, 3>)",
                  kComputeStream,
                  R"("Input type": ["float", "float"], "Input Dims": [[256, 1024], [1024]])");
      }
      AddLaunch(events, ++id, next_time(), "record_param_comms",
                "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
                kNcclStream,
                R"("Collective name": "allreduce", "dtype": "Float", "In msg nelems": 4096, )"
                R"("Out msg nelems": 4096, "Group size": 2, "In split size": "[]", )"
                R"("Out split size": "[]", "Process Group Name": "0", )"
                R"("Process Group Description": "default_pg", "Process Group Ranks": "[0, 1]")");
    }
    events.Add(Span("user_annotation", fmt::format("ProfilerStep#{}", step), kHost, step_start,
                    next_time() - step_start, fmt::format(R"("External id": {})", ++id)));
  }
  out << "\n  ],\n  \"traceName\": \"generated\"\n}";
  return calls;
}

}  // namespace commreplay
