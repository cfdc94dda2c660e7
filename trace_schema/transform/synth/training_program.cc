#include "trace_schema/transform/synth/training_program.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "trace_schema/model/shares.h"
#include "trace_schema/transform/synth/program_writer.h"

namespace commreplay {
namespace {

// Parameters of one layer, in units of the hidden size squared.
constexpr int64_t kAttentionSize = 4;
constexpr int64_t kFeedForwardSize = 8;

Op OpOf(Kind kind, int64_t input, int64_t output) {
  return {.kind = kind,
          .type = DataType::kBfloat16,
          .reduce_op_assumed = false,
          .in_place = kind == Kind::kAllReduce,
          .input = Elements(input),
          .output = Elements(output)};
}

class Trainer {
 public:
  Trainer(const TrainingJob& job, int32_t stage, int32_t expert)
      : job_(job),
        stage_(stage),
        layers_(job.layers / job.pipeline_parallel),
        activation_(int64_t{job.tokens} * job.hidden),
        dispatch_(OpOf(Kind::kAllToAll, 0, 0)),
        combine_(dispatch_) {
    Shares sent = TokensByExpert(job);
    expert_tokens_ = sent[expert].value() * job.expert_parallel;
    for (Elements& share : sent) share = share * job.hidden;
    const Shares received(job.expert_parallel, sent[expert]);
    SetAllToAllShares(dispatch_, sent, received);
    SetAllToAllShares(combine_, received, sent);
    if (job.expert_parallel == 1) {
      parameters_ = {{kDataSlot, job.data_parallel, Parameters(kAttentionSize + kFeedForwardSize)}};
    } else {
      parameters_ = {
          {kDataSlot, job.data_parallel, Parameters(kAttentionSize)},
          {kExpertDataSlot, job.data_parallel / job.expert_parallel, Parameters(kFeedForwardSize)}};
    }
    std::erase_if(parameters_, [](const Replicated& part) { return part.replicas == 1; });
  }

  Program Build() && {
    for (int32_t step = 0; step < job_.steps; ++step) {
      writer_.BeginStep();
      OneForwardOneBackward();
      for (const int32_t reduction : std::exchange(reductions_, {})) writer_.Wait(reduction);
      Op gradient_norm = OpOf(Kind::kAllReduce, 1, 1);
      gradient_norm.type = DataType::kFloat32;
      writer_.Run(kWorldSlot, {gradient_norm});
      writer_.EndStep();
    }
    return std::move(writer_).Take();
  }

 private:
  // Parameters of one layer that the members of a group all use.
  struct Replicated {
    int32_t slot = 0;
    int32_t replicas = 1;
    int64_t count = 0;

    int64_t share() const { return (count + replicas - 1) / replicas; }
  };

  int64_t Parameters(int64_t size) const {
    return size * job_.hidden * job_.hidden / job_.tensor_parallel;
  }

  void OneForwardOneBackward() {
    const int32_t count = job_.microbatches;
    const int32_t warm_up = std::min(job_.pipeline_parallel - 1 - stage_, count);
    for (int32_t batch = 0; batch < warm_up; ++batch) {
      Exchange(-1, {Kind::kRecv});
      Forward();
      Exchange(+1, {Kind::kSend});
    }
    const int32_t steady = count - warm_up;
    if (steady > 0) Exchange(-1, {Kind::kRecv});
    for (int32_t batch = 0; batch < count; ++batch) {
      if (batch < steady) Forward();
      batch < steady ? Exchange(+1, {Kind::kSend, Kind::kRecv}) : Exchange(+1, {Kind::kRecv});
      Backward(batch == count - 1);
      batch < steady - 1 ? Exchange(-1, {Kind::kSend, Kind::kRecv}) : Exchange(-1, {Kind::kSend});
    }
  }

  void Exchange(int32_t direction, std::initializer_list<Kind> kinds) {
    const int32_t peer = stage_ + direction;
    if (peer < 0 || peer >= job_.pipeline_parallel) return;
    Ops ops;
    for (const Kind kind : kinds) {
      ops.push_back(kind == Kind::kSend ? OpOf(kind, activation_, 0) : OpOf(kind, 0, activation_));
      ops.back().root_or_peer = GroupRank(peer);
    }
    writer_.Run(kPipelineSlot, std::move(ops));
  }

  void Forward() {
    ForEachLayer([&] {
      Block(kAttentionSize, job_.tokens, 1);
      FeedForward(1);
    });
  }

  void Backward(bool is_last) {
    ForEachLayer([&] {
      FeedForward(2);
      Block(kAttentionSize, job_.tokens, 2);
      for (const Replicated& part : parameters_) {
        if (!job_.fully_sharded && !is_last) continue;
        const Op op = job_.fully_sharded
                          ? OpOf(Kind::kReduceScatter, part.share() * part.replicas, part.share())
                          : OpOf(Kind::kAllReduce, part.count, part.count);
        reductions_.push_back(writer_.Start(part.slot, {op}));
      }
    });
  }

  // Sharded parameters are gathered one layer ahead.
  template <typename Layer>
  void ForEachLayer(Layer layer) {
    NodeList gathers = GatherParameters();
    for (int32_t index = 0; index < layers_; ++index) {
      for (const int32_t gather : gathers) writer_.Wait(gather);
      if (index + 1 < layers_) gathers = GatherParameters();
      layer();
    }
  }

  NodeList GatherParameters() {
    NodeList gathers;
    for (const Replicated& part : parameters_) {
      if (!job_.fully_sharded) continue;
      Op op = OpOf(Kind::kAllGather, part.share(), part.share() * part.replicas);
      op.in_place = true;
      gathers.push_back(writer_.Start(part.slot, {op}));
    }
    return gathers;
  }

  void FeedForward(int32_t effort) {
    if (job_.expert_parallel == 1) return Block(kFeedForwardSize, job_.tokens, effort);
    writer_.Run(kExpertSlot, {dispatch_});
    Compute(kFeedForwardSize, expert_tokens_, effort);
    writer_.Run(kExpertSlot, {combine_});
    ReduceActivations();
  }

  void Block(int64_t size, int64_t tokens, int32_t effort) {
    Compute(size, tokens, effort);
    ReduceActivations();
  }

  // Two operations for each parameter and token, and twice that backwards.
  void Compute(int64_t size, int64_t tokens, int32_t effort) {
    const double operations =
        2.0 * effort * static_cast<double>(Parameters(size)) * static_cast<double>(tokens);
    writer_.Compute(Nanos(std::llround(operations / job_.teraflops / 1e3)));
  }

  void ReduceActivations() {
    if (job_.tensor_parallel > 1)
      writer_.Run(kTensorSlot, {OpOf(Kind::kAllReduce, activation_, activation_)});
  }

  const TrainingJob& job_;
  const int32_t stage_;
  const int32_t layers_;
  const int64_t activation_;
  Op dispatch_;
  Op combine_;
  int64_t expert_tokens_ = 0;
  std::vector<Replicated> parameters_;
  std::vector<int32_t> reductions_;
  ProgramWriter writer_;
};

}  // namespace

Shares TokensByExpert(const TrainingJob& job) {
  Shares weights;
  for (int32_t expert = 1; expert <= job.expert_parallel; ++expert) {
    weights.emplace_back(std::llround(1e9 * std::pow(expert, -job.expert_skew)));
  }
  return Apportion(Elements(job.tokens), weights);
}

Program TrainingProgram(const TrainingJob& job, int32_t stage, int32_t expert) {
  return Trainer(job, stage, expert).Build();
}

}  // namespace commreplay
