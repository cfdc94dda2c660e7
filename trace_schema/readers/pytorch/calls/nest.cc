#include <algorithm>

#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {
namespace {

constexpr Level kByExactness[] = {Level::kOperator, Level::kRecord, Level::kAnnotation,
                                  Level::kFunctional};

}  // namespace

void Nest::Add(const Layer& layer) {
  const Layer*& slot =
      layer.level == Level::kIssueMark ? mark_ : layers_[static_cast<size_t>(layer.level)];
  if (slot == nullptr) slot = &layer;
}

void Nest::JoinBatch(const Layer& record, BatchSlot slot) {
  Add(record);
  batch_slot_ = slot;
}

Nest Nest::WithRecord(const Layer& record) const {
  Nest next = *this;
  next.layers_[static_cast<size_t>(Level::kRecord)] = &record;
  next.layers_[static_cast<size_t>(Level::kAnnotation)] = nullptr;
  return next;
}

const Layer* Nest::nccl2_record() const {
  const Layer* record = at(Level::kRecord);
  return record && record->dialect == Dialect::kNccl2 ? record : nullptr;
}

const Layer& Nest::outermost() const {
  return **std::ranges::find_if(layers_, [](const Layer* layer) { return layer != nullptr; });
}

const Layer& Nest::innermost() const {
  return **std::find_if(layers_.rbegin(), layers_.rend(),
                        [](const Layer* layer) { return layer != nullptr; });
}

absl::InlinedVector<const Layer*, kCallLevelCount> Nest::Witnesses() const {
  const std::optional<Kind> own_kind = kind();
  absl::InlinedVector<const Layer*, kCallLevelCount> witnesses;
  for (const Level level : kByExactness) {
    const Layer* layer = at(level);
    if (layer && (!layer->kind || layer->kind == own_kind)) witnesses.push_back(layer);
  }
  if (mark_ != nullptr) witnesses.push_back(mark_);
  return witnesses;
}

std::optional<Kind> Nest::kind() const {
  if (batch_slot_) return batch_slot_->kind;
  for (const Level level : kByExactness) {
    if (at(level) && at(level)->kind) return at(level)->kind;
  }
  return std::nullopt;
}

std::optional<Fabric> Nest::fabric() const {
  for (const Level level : {Level::kAnnotation, Level::kRecord, Level::kOperator}) {
    if (at(level) && at(level)->fabric) return at(level)->fabric;
  }
  for (const auto side : {&Layer::inputs, &Layer::outputs}) {
    const Tensors& tensors = First(side);
    if (tensors && !tensors->empty() && tensors->front().on_host) return Fabric::kHost;
  }
  return std::nullopt;
}

bool FoldedCall::launches_kernel() const {
  if (nests.front().fabric() == Fabric::kHost) return false;
  const Layer* record = nests.front().at(Level::kRecord);
  return !record || record->group.size != 1 || IsPointToPoint(kind());
}

std::optional<int64_t> FoldedCall::sequence() const {
  const Nest& nest = nests.front();
  // A graph repeats the numbers of its capture. torchcomms, which has no `nccl:` annotations,
  // counts the records of the whole process.
  if (in_graph || !nest.at(Level::kRecord) || (nest.nccl2_record() && !nest.at(Level::kAnnotation)))
    return std::nullopt;
  return nest.at(Level::kRecord)->sequence;
}

void FoldedCall::AddWork(TimeSpan span, std::optional<int64_t> on_stream) {
  if (work) {
    work = TimeSpan{std::min(work->start, span.start), std::max(work->end, span.end)};
  } else {
    work = span;
    stream = on_stream;
  }
}

}  // namespace commreplay::pytorch
