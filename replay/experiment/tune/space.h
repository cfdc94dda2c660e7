#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SPACE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SPACE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

// For each factor: 0 to leave it as it is, or one more than the index of a level.
using Point = std::vector<int32_t>;

// The number of factors in which two points differ.
int32_t Distance(const Point& a, const Point& b);

// Whether `whole` has every level that `part` sets.
bool IsPartOf(const Point& part, const Point& whole);

struct SpaceDesign {
  std::vector<Factor> factors;
  std::vector<LeftOut> left_out;
};

// What can be said of a variant without running it.
struct Screening {
  // Why it is not worth a trial. Empty if it is.
  std::string reason;
  // Variants for which this is equal run alike.
  VariableMap effective;
};
using Screen = std::function<Screening(const Variant&)>;

// Rewrites a point's `variables` if, beside `base`, they could fail the job. Returns what was wrong
// and what is tried instead, or nothing if they were safe.
using Amendment = std::function<std::string(const VariableMap& base, VariableMap& variables)>;

// A space with more combinations is never gone through: its points are screened as they come up.
inline constexpr int64_t kMostListedPoints = 4096;

// The number of ways to combine the factors, the default included.
double CountCombinations(const std::vector<Factor>& factors);

// The combinations of some factors that are worth a trial.
class Space {
 public:
  // `base` has the variables that are in effect by default.
  Space(SpaceDesign design, VariableMap base, Screen screen, Amendment amend = nullptr);

  // Another space on the same default.
  Space With(SpaceDesign design) const { return {std::move(design), base_, screen_, amend_}; }

  const SpaceDesign& design() const { return design_; }
  Point origin() const { return Point(design_.factors.size(), 0); }
  // In its amended form, which is the one that is tried and exported.
  Variant VariantOf(const Point& point) const;

  // The first time that it says no, the reason joins the design's.
  bool Admits(const Point& point);
  // The admitted points that differ from `point` in one factor, taking the factors in turns.
  std::vector<Point> Neighbours(const Point& point);
  // All admitted points, the default first. Empty beyond kMostListedPoints combinations.
  const std::vector<Point>& listed() const { return listed_; }

 private:
  void List();
  Level AsGiven(const Point& point) const;
  void LeaveOut(std::string settings, const std::string& reason);

  SpaceDesign design_;
  VariableMap base_;
  Screen screen_;
  Amendment amend_;
  std::map<Point, bool> admitted_;
  std::map<VariableMap, std::string> name_by_effect_;
  std::map<std::string, size_t> left_out_by_reason_;
  std::vector<Point> listed_;
};

// Moves the levels that are not admitted on their own to the design's `left_out`.
SpaceDesign WithoutRefusedLevels(SpaceDesign design, const VariableMap& base, const Screen& screen,
                                 const Amendment& amend);

inline constexpr size_t kMostFactors = 32;
inline constexpr size_t kMostLevels = 64;

// From "NAME=A,B,C", where "\," is a comma within a value.
absl::Status AddVariedSetting(const std::string& text, std::vector<Factor>& factors);

// From TOML whose keys are names, each with a list of values or of tables of settings.
absl::Status AddSpaceFile(const std::string& path, std::vector<Factor>& factors);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SPACE_H_
