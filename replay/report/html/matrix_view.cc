#include <algorithm>
#include <cmath>
#include <map>

#include "replay/report/html/run_view.h"
#include "replay/report/html/view_parts.h"

namespace commreplay {
namespace {

constexpr size_t kMostCellsOfSide = 64;
constexpr size_t kMostAllToAllCells = 8 * kMostCellsOfSide * kMostCellsOfSide;
constexpr size_t kMostAllToAlls = 128;

// The ranks that started a call last. In virtual time, many do so at one instant.
struct LastArrivals {
  double start_ns = -HUGE_VAL;
  int ranks = 0;
  std::map<size_t, int> ranks_by_cell;
};

std::vector<LastArrivals> LastToArrive(const StoredRun& run, Side side, size_t block) {
  std::vector<LastArrivals> by_call(run.calls.size());
  for (size_t rank = 0; rank < run.ranks.size(); ++rank) {
    for (const PlacedCall& timed : run.ranks[rank].calls[side]) {
      LastArrivals& last = by_call[timed.call];
      if (timed.start_ns < last.start_ns) continue;
      if (timed.start_ns > last.start_ns) last = {.start_ns = timed.start_ns};
      ++last.ranks;
      ++last.ranks_by_cell[rank / block];
    }
  }
  return by_call;
}

Json AllToAllMatrixView(const Json& entry, const StoredRun& run) {
  const StoredGroup& group = run.groups.at(entry.at("group").get<size_t>());
  const size_t block = std::max(entry.at("block").get<size_t>(), size_t{1});
  const Json::array_t& rows = Items(entry.at("bytes"));
  Json ranks = Json::array();
  Json cells = Json::array();
  for (size_t row = 0; row < rows.size(); ++row) {
    const size_t last = std::min((row + 1) * block, group.members.size()) - 1;
    ranks.push_back({group.members.at(row * block).value(), group.members.at(last).value()});
    Json& line = cells.emplace_back(Json::array());
    for (size_t column = 0; column < rows.size(); ++column) {
      line.push_back(rows[row].at(column).get<int64_t>());
    }
  }
  return {{"group", group.label},
          {"description", group.description},
          {"calls", entry.at("calls").get<int64_t>()},
          {"block", block},
          {"ranks", std::move(ranks)},
          {"cells", std::move(cells)}};
}

}  // namespace

Json WaitsView(const StoredRun& run, Side side) {
  const size_t world_size = run.ranks.size();
  if (world_size < 2) return nullptr;
  const size_t block = (world_size + kMostCellsOfSide - 1) / kMostCellsOfSide;
  const size_t size = (world_size + block - 1) / block;
  const std::vector<LastArrivals> arrivals = LastToArrive(run, side, block);
  std::vector<std::vector<double>> waits_ns(size, std::vector<double>(size));
  std::vector<int> timed_ranks(size);
  for (size_t rank = 0; rank < world_size; ++rank) {
    timed_ranks[rank / block] += !run.ranks[rank].calls[side].empty();
    for (const PlacedCall& timed : run.ranks[rank].calls[side]) {
      const LastArrivals& last = arrivals[timed.call];
      if (timed.start_ns == last.start_ns) continue;
      for (const auto& [cell, ranks] : last.ranks_by_cell) {
        waits_ns[rank / block][cell] += timed.wait_ns.value_or(0) * ranks / last.ranks;
      }
    }
  }
  if (std::ranges::max(timed_ranks) == 0) return nullptr;
  Json ranks = Json::array();
  Json cells = Json::array();
  for (size_t row = 0; row < size; ++row) {
    ranks.push_back({row * block, std::min((row + 1) * block, world_size) - 1});
    Json& line = cells.emplace_back(Json::array());
    for (size_t column = 0; column < size; ++column) {
      const bool known = timed_ranks[row] > 0 && timed_ranks[column] > 0;
      line.push_back(known ? Json(std::round(waits_ns[row][column] / timed_ranks[row]) / 1e3)
                           : Json());
    }
  }
  return {{"block", block}, {"ranks", std::move(ranks)}, {"cells", std::move(cells)}};
}

Json AllToAllView(const Json& matrices, const StoredRun& run) {
  Json shown = Json::array();
  size_t cells = 0;
  for (const Json& entry : Items(matrices)) {
    cells += entry.at("bytes").size() * entry.at("bytes").size();
    if (cells > kMostAllToAllCells || shown.size() == kMostAllToAlls) break;
    shown.push_back(AllToAllMatrixView(entry, run));
  }
  return {{"total", matrices.size()}, {"matrices", std::move(shown)}};
}

}  // namespace commreplay
