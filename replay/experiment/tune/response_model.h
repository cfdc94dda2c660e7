#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_RESPONSE_MODEL_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_RESPONSE_MODEL_H_

#include <cstdint>
#include <vector>

#include "replay/experiment/tune/space.h"

namespace commreplay {

struct Observation {
  Point point;
  // Launches of one round share whatever else slowed the machine then.
  int32_t round = 0;
  double step_us = 0;
};

// Guesses at the step of any point from those measured, as a Gaussian process: points that share
// settings are taken to be alike, and each round has an unknown offset. It steers the search, and
// no figure of it is reported.
class ResponseModel {
 public:
  // There is at least one observation.
  explicit ResponseModel(std::vector<Observation> observations);

  // Lower is faster. Small differences are those of the logarithm of the step.
  double Score(const Point& point) const;
  // The standard deviation of Score(a) - Score(b).
  double Doubt(const Point& a, const Point& b) const;

 private:
  std::vector<Observation> observations_;
  // The lower triangular root of the observations' covariance, by rows.
  std::vector<std::vector<double>> root_;
  std::vector<double> weights_;
  double variance_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_RESPONSE_MODEL_H_
