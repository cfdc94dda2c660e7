#include "trace_schema/transform/synth/program_writer.h"

#include <algorithm>
#include <utility>

namespace commreplay {
namespace {

constexpr int32_t kComputeLane = 1;

}  // namespace

ProgramWriter::ProgramWriter()
    : program_{.timed = true, .lanes = {Fabric::kHost, Fabric::kDevice}} {}

void ProgramWriter::BeginStep() {
  program_.steps.push_back({.number = std::ssize(program_.steps) + 1});
  Add({});
}

void ProgramWriter::Compute(Nanos duration) {
  if (awaited_.empty() && last_compute_ == std::ssize(program_.nodes) - 1) {
    program_.nodes.back().duration += duration;
    return;
  }
  last_compute_ = kNoIndex;
  last_compute_ = Add({.lane = kComputeLane, .duration = duration, .after = Frontier()});
  awaited_.clear();
}

int32_t ProgramWriter::Start(int32_t group_slot, Ops ops) {
  Call& call =
      program_.calls.emplace_back(Call{.ops = std::move(ops),
                                       .group_slot = group_slot,
                                       .step = static_cast<int32_t>(program_.steps.size()) - 1});
  if (call.is_point_to_point()) {
    call.batching = Batching::kBatched;
  } else {
    call.sequence = ++sequences_[group_slot];
  }
  return Add({.lane = kCommunicatorLane,
              .call = static_cast<int32_t>(program_.calls.size()) - 1,
              .after = Frontier()});
}

void ProgramWriter::Wait(int32_t node) {
  if (node == kNoIndex) return;
  int32_t& last = awaited_[program_.calls[program_.nodes[node].call].group_slot];
  last = std::max(last, node);
}

void ProgramWriter::EndStep() {
  Add({.after = Frontier()});
  last_compute_ = kNoIndex;
  awaited_.clear();
}

int32_t ProgramWriter::Add(Node node) {
  node.step = static_cast<int32_t>(program_.steps.size()) - 1;
  program_.nodes.push_back(std::move(node));
  return static_cast<int32_t>(program_.nodes.size()) - 1;
}

NodeList ProgramWriter::Frontier() const {
  NodeList nodes;
  if (last_compute_ != kNoIndex) nodes.push_back(last_compute_);
  for (const auto& [slot, node] : awaited_) nodes.push_back(node);
  return nodes;
}

}  // namespace commreplay
