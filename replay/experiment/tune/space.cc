#include "replay/experiment/tune/space.h"

#include <algorithm>
#include <utility>

namespace commreplay {

int32_t Distance(const Point& a, const Point& b) {
  int32_t differing = 0;
  for (size_t factor = 0; factor < a.size(); ++factor) differing += a[factor] != b[factor] ? 1 : 0;
  return differing;
}

bool IsPartOf(const Point& part, const Point& whole) {
  return std::ranges::equal(part, whole, [](int32_t a, int32_t b) { return a == 0 || a == b; });
}

double CountCombinations(const std::vector<Factor>& factors) {
  double count = 1;
  for (const Factor& factor : factors) count *= static_cast<double>(factor.levels.size() + 1);
  return count;
}

Space::Space(SpaceDesign design, VariableMap base, Screen screen, Amendment amend)
    : design_(std::move(design)),
      base_(std::move(base)),
      screen_(std::move(screen)),
      amend_(std::move(amend)) {
  // Of points that run alike the first is kept, so the simplest are screened first.
  Admits(origin());
  Neighbours(origin());
  if (CountCombinations(design_.factors) <= kMostListedPoints) List();
}

void Space::List() {
  std::vector<Point> points = {origin()};
  for (size_t factor = 0; factor < design_.factors.size(); ++factor) {
    const size_t without = points.size();
    for (int32_t level = 1; level <= std::ssize(design_.factors[factor].levels); ++level) {
      for (size_t i = 0; i < without; ++i) points.emplace_back(points[i])[factor] = level;
    }
  }
  std::ranges::stable_sort(points, {}, [&](const Point& p) { return Distance(p, origin()); });
  for (Point& point : points) {
    if (Admits(point)) listed_.push_back(std::move(point));
  }
}

Level Space::AsGiven(const Point& point) const {
  Level all;
  for (size_t i = 0; i < point.size(); ++i) {
    if (point[i] == 0) continue;
    const Level& level = design_.factors[i].levels[point[i] - 1];
    if (level.registration) all.registration = level.registration;
    for (const auto& [name, value] : level.variables) all.variables[name] = value;
  }
  return all;
}

Variant Space::VariantOf(const Point& point) const {
  Level all = AsGiven(point);
  if (amend_) amend_(base_, all.variables);
  return {.name = Describe(all), .variables = all.variables, .registration = all.registration};
}

void Space::LeaveOut(std::string settings, const std::string& reason) {
  const auto [entry, is_new] = left_out_by_reason_.emplace(reason, design_.left_out.size());
  if (is_new) {
    design_.left_out.push_back({.settings = std::move(settings), .reason = reason});
  } else {
    ++design_.left_out[entry->second].points;
  }
}

bool Space::Admits(const Point& point) {
  if (const auto known = admitted_.find(point); known != admitted_.end()) return known->second;
  Level given = AsGiven(point);
  const std::string name = Describe(given);
  const Variant variant = VariantOf(point);
  Screening screening = screen_(variant);
  if (point == origin()) screening.reason.clear();
  if (screening.reason.empty()) {
    const auto [twin, is_new] = name_by_effect_.emplace(std::move(screening.effective), name);
    if (!is_new) screening.reason = "the same as " + twin->second;
  }
  if (!screening.reason.empty()) {
    LeaveOut(name, screening.reason);
  } else if (variant.variables != given.variables) {
    LeaveOut(name, amend_(base_, given.variables));
  }
  return admitted_[point] = screening.reason.empty();
}

std::vector<Point> Space::Neighbours(const Point& point) {
  std::vector<Point> neighbours;
  int32_t most_levels = 0;
  for (const Factor& factor : design_.factors) {
    most_levels = std::max(most_levels, static_cast<int32_t>(factor.levels.size()));
  }
  for (int32_t level = 0; level <= most_levels; ++level) {
    for (size_t factor = 0; factor < point.size(); ++factor) {
      if (level == point[factor] || level > std::ssize(design_.factors[factor].levels)) continue;
      Point neighbour = point;
      neighbour[factor] = level;
      if (Admits(neighbour)) neighbours.push_back(std::move(neighbour));
    }
  }
  return neighbours;
}

SpaceDesign WithoutRefusedLevels(SpaceDesign design, const VariableMap& base, const Screen& screen,
                                 const Amendment& amend) {
  for (Factor& factor : design.factors) {
    Space alone({.factors = {factor}}, base, screen, amend);
    std::vector<Level> kept;
    for (const Point& point : alone.Neighbours(alone.origin())) {
      kept.push_back(factor.levels[point.front() - 1]);
    }
    for (const LeftOut& each : alone.design().left_out) {
      // The whole space will tell of one that was amended.
      const auto is_it = [&](const Level& level) { return Describe(level) == each.settings; };
      if (std::ranges::none_of(kept, is_it)) design.left_out.push_back(each);
    }
    factor.levels = std::move(kept);
  }
  std::erase_if(design.factors, [](const Factor& factor) { return factor.levels.empty(); });
  return design;
}

}  // namespace commreplay
