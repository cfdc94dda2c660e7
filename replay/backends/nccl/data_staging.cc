#include "replay/backends/nccl/data_staging.h"

#include <algorithm>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// A multiple of every element size. Much smaller pieces would fill a stream's queue.
constexpr Bytes kPieceLimit{16 << 20};

}  // namespace

absl::Status DataStaging::AllocateBuffers(std::span<const Fabric> fabrics) {
  std::vector<Bytes> largest(plan_.lanes.size());
  for (const PlanNode& node : plan_.nodes) {
    if (node.action != PlanNode::Action::kCall) continue;
    if (!IsAmong(plan_.lanes[node.lane], fabrics)) continue;
    for (const PlannedOp& planned : plan_.calls[node.call].ops) {
      largest[node.lane] =
          std::max({largest[node.lane], planned.op.input_bytes(), planned.op.output_bytes()});
    }
  }
  lane_buffers_.resize(largest.size());
  for (size_t lane = 0; lane < largest.size(); ++lane) {
    if (largest[lane] == Bytes(0)) continue;
    CR_ASSIGN_OR_RETURN(lane_buffers_[lane],
                        gpu_.AllocatePinned(std::min(largest[lane], kPieceLimit)));
  }
  return absl::OkStatus();
}

void DataStaging::BeginIteration(DataHooks& hooks) {
  const std::lock_guard lock(mutex_);
  pieces_.clear();
  hooks_ = &hooks;
}

absl::Status DataStaging::QueueInputs(const Place& place) {
  const auto& ops = plan_.calls[place.call].ops;
  for (const PlannedOp& planned : ops) {
    CR_RETURN_IF_ERROR(gpu_.Fill(place.arena + planned.output_offset, kUnwrittenByte,
                                 planned.op.output_bytes(), place.stream));
  }
  for (int32_t op = 0; op < std::ssize(ops); ++op) {
    const Bytes size = ops[op].op.input_bytes();
    for (Bytes offset(0); offset < size; offset += kPieceLimit) {
      Piece& piece = NewPiece(place, op, offset, size);
      CR_RETURN_IF_ERROR(gpu_.CallOnHost(FillPiece, &piece, place.stream));
      CR_RETURN_IF_ERROR(
          gpu_.Upload(piece.data, place.arena + ops[op].input_offset + offset, place.stream));
    }
  }
  return absl::OkStatus();
}

absl::Status DataStaging::QueueChecks(const Place& place) {
  const auto& ops = plan_.calls[place.call].ops;
  for (int32_t op = 0; op < std::ssize(ops); ++op) {
    const Bytes size = ops[op].op.output_bytes();
    for (Bytes offset(0); offset < size; offset += kPieceLimit) {
      Piece& piece = NewPiece(place, op, offset, size);
      CR_RETURN_IF_ERROR(
          gpu_.Download(place.arena + ops[op].output_offset + offset, piece.data, place.stream));
      CR_RETURN_IF_ERROR(gpu_.CallOnHost(CheckPiece, &piece, place.stream));
    }
  }
  return absl::OkStatus();
}

void DataStaging::Cancel() {
  const std::lock_guard lock(mutex_);
  hooks_ = nullptr;
}

DataStaging::Piece& DataStaging::NewPiece(const Place& place, int32_t op, Bytes offset,
                                          Bytes side_size) {
  const Bytes size = std::min(side_size - offset, kPieceLimit);
  return pieces_.emplace_back(
      Piece{this, place.call, op, offset, lane_buffers_[place.lane].first(size.value())});
}

void DataStaging::FillPiece(void* argument) {
  const auto& [self, call, op, offset, data] = *static_cast<Piece*>(argument);
  const std::lock_guard lock(self->mutex_);
  if (self->hooks_ == nullptr) return;
  const Op& recorded = self->plan_.calls[call].ops[op].op;
  self->hooks_->Fill(call, op, offset, data);
  ToSubstitute(recorded, ChooseSubstitution(recorded, self->abilities_), data);
}

void DataStaging::CheckPiece(void* argument) {
  const auto& [self, call, op, offset, data] = *static_cast<Piece*>(argument);
  const std::lock_guard lock(self->mutex_);
  if (self->hooks_ == nullptr) return;
  const PlannedCall& planned = self->plan_.calls[call];
  const Op& recorded = planned.ops[op].op;
  FromSubstitute(recorded, ChooseSubstitution(recorded, self->abilities_),
                 self->plan_.communicators[planned.communicator].size(), data);
  self->hooks_->Check(call, op, offset, data);
}

}  // namespace commreplay
