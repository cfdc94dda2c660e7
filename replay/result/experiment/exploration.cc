#include "replay/result/experiment/exploration.h"

namespace commreplay {

static void MapFields(Codec& json, CollectiveShape& shape) {
  json("kind", shape.kind);
  json("ranks", shape.ranks);
  json("nodes", shape.nodes);
  MapSize(json, "bytes", shape.size);
}

static void MapFields(Codec& json, ShapeTimes& times) {
  MapFields(json, times.shape);
  json("count", times.count);
  json.NullIfEmpty("choices", times.choices);
  MapTime(json, "samples_us", times.samples_us);
}

void MapFields(Codec& json, RuleSetTimes& times) {
  MapTime(json, "step_samples_us", times.step_samples_us);
  json("calls", times.calls);
}

static void MapFields(Codec& json, TriedChoice& choice) {
  json("asked", choice.asked);
  json.NullIfEmpty("logged", choice.logged);
  json("ratio", choice.ratio);
}

static void MapFields(Codec& json, ExploredCalls& calls) {
  MapFields(json, calls.shape);
  json("count", calls.count);
  json.NullIfEmpty("own", calls.own);
  MapTime(json, "own_us", calls.own_us);
  json("chosen", calls.chosen);
  json("tried", calls.tried);
}

void MapFields(Codec& json, Exploration& exploration) {
  json("variant", exploration.variant);
  json("launches", exploration.launches);
  json("finished", exploration.finished);
  json.NullIfEmpty("cut_short", exploration.cut_short);
  json("ratio", exploration.ratio);
  json("calls", exploration.calls);
}

}  // namespace commreplay
