#include "replay/report/export/lookup.h"

#include <algorithm>

namespace commreplay::exports {

const Json& At(const Json& object, std::string_view path) {
  static const Json kNull;
  if (object.is_null()) return kNull;
  const size_t slash = path.find('/');
  const auto& fields = object.get_ref<const Json::object_t&>();
  const auto found = std::find_if(fields.begin(), fields.end(), [&](const auto& field) {
    return field.first == path.substr(0, slash);
  });
  if (found == fields.end()) return kNull;
  return slash == std::string_view::npos ? found->second
                                         : At(found->second, path.substr(slash + 1));
}

const Json::array_t& ListAt(const Json& object, std::string_view path) {
  static const Json::array_t kNone;
  const Json& list = At(object, path);
  return list.is_null() ? kNone : list.get_ref<const Json::array_t&>();
}

const Json& GroupOf(const Json& document, const Json& row) {
  return document.at("groups").at(row.at("group").get<size_t>());
}

std::string SecondRunOf(const Json& document) {
  return document.at("document") == "predict" ? "predicted" : "replayed";
}

}  // namespace commreplay::exports
