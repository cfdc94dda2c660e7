#include "tools/benchmarks/generated_traces.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "fmt/format.h"
#include "fmt/ranges.h"

namespace commreplay {
namespace {

constexpr int kCallsPerStep = 10;
constexpr int kOperatorsPerCall = 100;
constexpr std::array<std::string_view, 5> kOperators = {
    "aten::addmm", "aten::as_strided", "aten::mul", "aten::native_layer_norm", "aten::copy_"};

struct Operator {
  std::string_view name;
  // The dimensions of each tensor. The output is like the first.
  std::vector<std::vector<int64_t>> tensors;
  // An index into kOtherArguments for each further argument.
  std::vector<size_t> others;
};

struct OtherArgument {
  std::string_view value, shape, type;
};
constexpr std::array<OtherArgument, 6> kOtherArguments = {
    {{"1", "[]", "Int"},
     {"-1", "[]", "Int"},
     {"false", "[]", "Bool"},
     {"1e-05", "[]", "Double"},
     {R"("<None>")", "[]", "None"},
     {"[1,1]", "[[],[]]", "GenericList[Int,Int]"}}};

// Reading is faster the more alike events are, so these differ more than those of a real model.
std::vector<Operator> OperatorsOfStep() {
  constexpr int kForms = 250;
  std::mt19937 random(1);
  std::vector<Operator> forms(kForms);
  for (Operator& form : forms) {
    form.name = kOperators[random() % kOperators.size()];
    form.tensors.resize(1 + random() % 3);
    for (std::vector<int64_t>& dimensions : form.tensors) {
      dimensions.resize(1 + random() % 4);
      for (int64_t& length : dimensions) length = 2 << random() % 7;
    }
    form.others.resize(random() % 5);
    for (size_t& other : form.others) other = random() % kOtherArguments.size();
  }
  std::vector<Operator> operators(size_t{kCallsPerStep} * kOperatorsPerCall);
  for (Operator& op : operators) op = forms[random() % kForms];
  return operators;
}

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
  void Add(std::string_view value, std::string_view shape, std::string_view type) {
    const std::string_view comma = values.empty() ? "" : ",";
    values.append(comma).append(value);
    shapes.append(comma).append(shape);
    types.append(comma).append("\"").append(type).append("\"");
  }

  std::string values, shapes, types;
};

std::string TraceNode(int64_t id, std::string_view name, int64_t parent, const Arguments& inputs,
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

std::string OperatorNode(const Operator& op, int64_t id, int64_t parent, std::mt19937& random) {
  const auto add_tensor = [](int64_t tensor, const std::vector<int64_t>& dimensions,
                             Arguments& side) {
    const int64_t elements =
        std::reduce(dimensions.begin(), dimensions.end(), int64_t{1}, std::multiplies());
    side.Add(Tensor(tensor, elements), fmt::format("[{}]", fmt::join(dimensions, ",")),
             "Tensor(float)");
  };
  Arguments inputs;
  for (const std::vector<int64_t>& dimensions : op.tensors) {
    add_tensor(inputs.values.empty() ? id - 3 : random() % id, dimensions, inputs);
  }
  for (const size_t other : op.others) {
    const auto& [value, shape, type] = kOtherArguments[other];
    inputs.Add(value, shape, type);
  }
  Arguments outputs;
  add_tensor(id + 1, op.tensors.front(), outputs);
  return TraceNode(id, op.name, parent, inputs, outputs);
}

std::string AllReduceNode(int64_t id, int64_t parent, int64_t sequence, const GeneratedRank& rank) {
  const Arguments tensors{fmt::format("[{}]", Tensor(id + 1, 4096)), "[[4096]]",
                          R"("GenericList[Tensor(float)]")"};
  const Arguments inputs{
      fmt::format(R"({},[{},false],["0","default_pg"],{},"allreduce",[],[],0,1,{})", tensors.values,
                  sequence, rank.rank, rank.world_size),
      tensors.shapes + ",[[],[]],[[],[]],[],[],[],[],[],[],[]",
      tensors.types + R"(,"Tuple[Int,Bool]","Tuple[String,String]","Int","String",)"
                      R"("GenericList[]","GenericList[]","Int","Int","Int")"};
  return TraceNode(
      id, "record_param_comms", parent, inputs, tensors,
      fmt::format(R"(,{{"name": "collective_name", "type": "string", "value": "allreduce"}})"
                  R"(,{{"name": "dtype", "type": "string", "value": "Float"}})"
                  R"(,{{"name": "in_msg_nelems", "type": "uint64", "value": 4096}})"
                  R"(,{{"name": "out_msg_nelems", "type": "uint64", "value": 4096}})"
                  R"(,{{"name": "in_split_size", "type": "string", "value": "[]"}})"
                  R"(,{{"name": "out_split_size", "type": "string", "value": "[]"}})"
                  R"(,{{"name": "global_rank_start", "type": "uint64", "value": 0}})"
                  R"(,{{"name": "global_rank_stride", "type": "uint64", "value": 1}})"
                  R"(,{{"name": "pg_name", "type": "string", "value": "0"}})"
                  R"(,{{"name": "pg_desc", "type": "string", "value": "default_pg"}})"
                  R"(,{{"name": "pg_size", "type": "uint64", "value": {}}})",
                  rank.world_size));
}

struct Lane {
  int process, thread;
};
constexpr Lane kHost{4000, 4000};
constexpr Lane kComputeStream{0, 7};
constexpr Lane kNcclStream{0, 20};

// Several times faster than formatting a double.
std::string Micros(double micros) {
  const int64_t nanos = std::llround(micros * 1000);
  return fmt::format("{}.{:03}", nanos / 1000, nanos % 1000);
}

std::string Span(std::string_view category, std::string_view name, Lane lane, double start,
                 double duration, std::string_view arguments) {
  return fmt::format(R"(  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {},
    "ts": {}, "dur": {},
    "args": {{
      {}
    }}
  }})",
                     category, name, lane.process, lane.thread, Micros(start), Micros(duration),
                     arguments);
}

std::string Flow(char phase, int64_t id, Lane lane, double time) {
  return fmt::format(R"(  {{
    "ph": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {},
    "cat": "ac2g", "name": "ac2g"
  }})",
                     phase, id, lane.process, lane.thread, Micros(time));
}

struct LaunchTimes {
  // When the operator starts, and how long its launch then waits for room.
  double start = 0;
  double blocked = 0;
  double kernel_start = 0;
  double kernel_duration = 0;
};

// Times the launches of a host that its GPU keeps up with, or of one that is a full queue ahead.
class Launcher {
 public:
  Launcher(bool gpu_bound, std::mt19937& random) : gpu_bound_(gpu_bound), random_(random) {}

  double time() const { return time_; }
  double Pause() { return time_ += 15 + static_cast<double>(random_() % 9000) / 1000; }

  LaunchTimes Next() {
    constexpr size_t kQueueDepth = 1022;
    LaunchTimes times{.start = Pause(), .kernel_start = time_ + 9, .kernel_duration = 12.5};
    if (!gpu_bound_) return times;
    if (ends_.size() == kQueueDepth) {
      times.blocked = std::max(0.0, ends_.front() - time_);
      ends_.pop_front();
    }
    time_ += times.blocked;
    times.kernel_start = std::max(time_ + 9, ends_.empty() ? 0 : ends_.back());
    times.kernel_duration = 80 + static_cast<double>(random_() % 40'000) / 1000;
    ends_.push_back(times.kernel_start + times.kernel_duration);
    return times;
  }

 private:
  const bool gpu_bound_;
  std::mt19937& random_;
  double time_ = 4.2e12;
  // Of the kernels in the queue.
  std::deque<double> ends_;
};

// An operator, its launch, its kernel and the arrow between them.
void AddLaunch(ElementWriter& events, int64_t id, LaunchTimes times, std::string_view name,
               std::string_view kernel, Lane stream, std::string_view arguments,
               std::mt19937& random) {
  const double time = times.start;
  // Real durations never repeat, so they neither compress nor pack well.
  const auto about = [&](double micros) {
    return micros - static_cast<double>(random() % 2000) / 1000;
  };
  events.Add(
      Span("cpu_op", name, kHost, time, about(11.25 + times.blocked),
           fmt::format(R"("External id": {0}, "Record function id": {0}, {1})", id, arguments)));
  events.Add(Span("cuda_runtime", "cudaLaunchKernel", kHost, time + 3, about(5.125 + times.blocked),
                  fmt::format(R"("External id": {0}, "cbid": 211, "correlation": {0})", id)));
  events.Add(Flow('s', id, kHost, time + 3));
  events.Add(
      Span("kernel", kernel, stream, times.kernel_start, about(times.kernel_duration),
           fmt::format(R"("External id": {0}, "queued": 0, "device": 0, "context": 1, )"
                       R"("stream": {1}, "correlation": {0}, "registers per thread": 32, )"
                       R"("shared memory": 0, "grid": [128, 1, 1], "block": [256, 1, 1]{2})",
                       id, stream.thread,
                       stream.thread == kNcclStream.thread ? fmt::format(", {}", arguments) : "")));
  events.Add(Flow('f', id, stream, times.kernel_start));
}

std::string InputsInProfile(const Operator& op) {
  std::vector<std::string_view> types(op.tensors.size(), R"("float")");
  types.resize(types.size() + op.others.size() / 2, R"("Scalar")");
  std::vector<std::vector<int64_t>> dimensions = op.tensors;
  dimensions.resize(types.size());
  return fmt::format(R"("Input type": [{}], "Input Dims": {})", fmt::join(types, ", "), dimensions);
}

}  // namespace

int64_t WriteExecutionTrace(std::ostream& out, const GeneratedRank& rank) {
  constexpr int64_t kThreadNode = 2;
  out << fmt::format(R"({{
  "schema": "1.1.0-chakra.0.0.4", "pid": {}, "time": "2026-01-05 10:00:00", "start_ts": 1000,
  "nodes": [)",
                     kHost.process + rank.rank);
  ElementWriter nodes(out);
  nodes.Add(TraceNode(kThreadNode, "[pytorch|profiler|execution_trace|thread]", 1, {}, {}));
  nodes.Add(TraceNode(3, "## process_group:init ##", kThreadNode,
                      {fmt::format(R"("[{{\"pg_name\": \"0\", \"pg_desc\": \"default_pg\", )"
                                   R"(\"backend_config\": \"cuda:nccl\", \"ranks\": [], )"
                                   R"(\"group_size\": {}, \"group_count\": 1}}]")",
                                   rank.world_size),
                       "[]", R"("String")"},
                      {}));
  const std::vector<Operator> operators = OperatorsOfStep();
  std::mt19937 random(1);
  int64_t id = 4;
  int64_t calls = 0;
  for (int step = 1; nodes.bytes() < rank.bytes; ++step) {
    const int64_t step_node = id;
    for (size_t i = 0; i < operators.size();) {
      nodes.Add(OperatorNode(operators[i], id += 3, step_node, random));
      if (++i % kOperatorsPerCall == 0) nodes.Add(AllReduceNode(id += 3, step_node, ++calls, rank));
    }
    nodes.Add(TraceNode(step_node, fmt::format("ProfilerStep#{}", step), kThreadNode, {}, {}));
    id += 3;
  }
  nodes.Add(TraceNode(1, "[pytorch|profiler|execution_trace|process]", 1, {}, {}));
  out << "\n  ],\n  \"finish_ts\": 9000\n}";
  return calls;
}

int64_t WriteKinetoTrace(std::ostream& out, const GeneratedRank& rank) {
  std::vector<int> members(rank.world_size);
  std::iota(members.begin(), members.end(), 0);
  out << fmt::format(R"({{
  "schemaVersion": 1,
  "distributedInfo": {{"backend": "nccl", "rank": {0}, "world_size": {1}, "pg_count": 1,
    "pg_config": [{{"pg_name": "0", "pg_desc": "default_pg", "backend_config": "cuda:nccl",
    "pg_size": {1}, "ranks": {2}}}]}},
  "traceEvents": [)",
                     rank.rank, rank.world_size, members);
  const std::string call_arguments =
      fmt::format(R"("Collective name": "allreduce", "dtype": "Float", "In msg nelems": 4096, )"
                  R"("Out msg nelems": 4096, "Group size": {}, "In split size": "[]", )"
                  R"("Out split size": "[]", "Process Group Name": "0", )"
                  R"("Process Group Description": "default_pg", "Process Group Ranks": "{}")",
                  rank.world_size, members);
  ElementWriter events(out);
  const std::vector<Operator> operators = OperatorsOfStep();
  std::mt19937 random(1);
  Launcher launcher(rank.gpu_bound, random);
  int64_t id = 0;
  int64_t calls = 0;
  for (int step = 1; events.bytes() < rank.bytes; ++step) {
    const double step_start = launcher.time();
    for (size_t i = 0; i < operators.size();) {
      AddLaunch(events, ++id, launcher.Next(), operators[i].name,
                "void at::native::vectorized_elementwise_kernel<4, at::native::Functor<float>, "
                "at::detail::Array<char*, 3> >(int, at::detail::Array<char*, 3>)",
                kComputeStream, InputsInProfile(operators[i]), random);
      if (++i % kOperatorsPerCall != 0) continue;
      AddLaunch(events, ++id, launcher.Next(), "record_param_comms",
                "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
                kNcclStream, call_arguments, random);
      ++calls;
    }
    events.Add(Span("user_annotation", fmt::format("ProfilerStep#{}", step), kHost, step_start,
                    launcher.Pause() - step_start, fmt::format(R"("External id": {})", ++id)));
  }
  out << "\n  ],\n  \"traceName\": \"generated\"\n}";
  return calls;
}

}  // namespace commreplay
