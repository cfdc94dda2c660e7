#include "replay/report/trials/trial_json.h"

#include <stdexcept>

#include "replay/analysis/option_words.h"
#include "replay/experiment/trials/variant_parsing.h"
#include "replay/report/environment_json.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

Json ClassToJson(const ClassTime& time) {
  return {{"group", time.id.group},
          {"first_rank", time.id.first_rank.value()},
          {"kind", Name(time.id.kind)},
          {"bytes", time.id.size.value()},
          {"group_size", time.group_size},
          {"group_hosts", time.group_hosts},
          {"count", time.count},
          {"transfer_us", OrNull(time.transfer_us)},
          {"choices", ToJson(time.choices)}};
}

// The readers throw, as the library does, and TrialFromJson turns that into a status.

template <typename T>
void Read(const Json& object, const char* key, T& value) {
  object.at(key).get_to(value);
}

template <typename T>
void Read(const Json& object, const char* key, std::optional<T>& value) {
  if (!object.at(key).is_null()) Read(object, key, value.emplace());
}

ClassTime ReadClass(const Json& json) {
  const auto name = json.at("kind").get<std::string>();
  const std::optional<Kind> kind = KindNamed(name);
  if (!kind) throw std::invalid_argument("no call is of the kind " + name);
  ClassTime time{.id = {.first_rank = GlobalRank(json.at("first_rank").get<int32_t>()),
                        .kind = *kind,
                        .size = Bytes(json.at("bytes").get<int64_t>())}};
  Read(json, "group", time.id.group);
  Read(json, "group_size", time.group_size);
  Read(json, "group_hosts", time.group_hosts);
  Read(json, "count", time.count);
  Read(json, "transfer_us", time.transfer_us);
  for (const Json& each : json.at("choices")) {
    AlgorithmChoice& choice = time.choices.emplace_back();
    Read(each, "algorithm", choice.algorithm);
    Read(each, "protocol", choice.protocol);
    Read(each, "channels", choice.channels);
  }
  return time;
}

Measurement ReadMeasurement(const Json& json) {
  Measurement measurement;
  Read(json, "step_us", measurement.step_us);
  Read(json, "step_samples_us", measurement.step_samples_us);
  Read(json, "steps", measurement.steps);
  Read(json, "verified", measurement.verified);
  Read(json, "backend", measurement.backend);
  Read(json, "library_path", measurement.library_path);
  Read(json, "library_version", measurement.library_version);
  Read(json, "environment", measurement.environment);
  for (const Json& each : json.at("classes")) measurement.classes.push_back(ReadClass(each));
  for (const Json& each : json.at("notes")) {
    measurement.notes.push_back(StoredNote(each.at("kind"), each.at("message"),
                                           each.value("code", ""), each.value("subject", "")));
  }
  return measurement;
}

Trial ReadTrial(const Json& json) {
  Trial trial;
  Read(json, "stage", trial.stage);
  Read(json, "round", trial.round);
  Read(json, "variant", trial.variant);
  Read(json, "wall_s", trial.wall_s);
  Read(json, "wrong_data", trial.wrong_data);
  if (!json.at("error").is_null()) Read(json, "error", trial.error);
  if (const Json& measured = json.at("measurement"); !measured.is_null()) {
    trial.measurement = ReadMeasurement(measured);
  }
  return trial;
}

Json MeasurementToJson(const Measurement& measurement) {
  return {{"step_us", measurement.step_us},
          {"step_samples_us", measurement.step_samples_us},
          {"steps", measurement.steps},
          {"verified", OrNull(measurement.verified)},
          {"backend", measurement.backend},
          {"library_path", measurement.library_path},
          {"library_version", measurement.library_version},
          {"environment", measurement.environment},
          {"classes", ListOf(measurement.classes, ClassToJson)},
          {"notes", ToJson(measurement.notes)}};
}

}  // namespace

Json ToJson(const Variant& variant) {
  Json variables = Json::object();
  for (const auto& [name, value] : variant.variables) variables[name] = ShownValue(name, value);
  return {{"name", variant.name},
          {"library", TextOrNull(variant.library)},
          {"variables", std::move(variables)},
          {"register", variant.registration ? Json(Name(*variant.registration)) : Json()}};
}

Json ToJson(const Trial& trial) {
  return {{"stage", trial.stage},
          {"round", trial.round},
          {"variant", trial.variant},
          {"wall_s", trial.wall_s},
          {"error", TextOrNull(trial.error)},
          {"wrong_data", trial.wrong_data},
          {"measurement", trial.measurement ? MeasurementToJson(*trial.measurement) : Json()}};
}

absl::StatusOr<Trial> TrialFromJson(const Json& json) {
  try {
    return ReadTrial(json);
  } catch (const std::exception& error) {
    return InputError("not a trial: {}", Printable(error.what()));
  }
}

}  // namespace commreplay
