#include "replay/report/html/view_parts.h"

#include <algorithm>
#include <map>
#include <set>

#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// A value that is each rank's own, such as NCCL_HOSTID, would fill the page.
constexpr size_t kMostRowsOfOneName = 8;
constexpr size_t kMostRows = 500;

// Equal rows of many ranks, each kept once.
class SharedRows {
 public:
  void Add(const Json& row, GlobalRank rank) {
    std::vector<GlobalRank>& ranks = ranks_[row.at("name").get<std::string>()][row.dump()];
    if (ranks.empty() || ranks.back() != rank) ranks.push_back(rank);
  }

  Json View(size_t world_size) const {
    Json rows = Json::array();
    size_t total = 0;
    for (const auto& [name, variants] : ranks_) {
      total += variants.size();
      const size_t most = std::min(rows.size() + kMostRowsOfOneName, kMostRows);
      for (const auto& [text, ranks] : variants) {
        if (rows.size() == most) break;
        rows.push_back(Json::parse(text));
        rows.back()["ranks"] = ranks.size() == world_size ? "all" : FormatRankList(ranks);
      }
    }
    return {{"left_out", total - rows.size()}, {"rows", std::move(rows)}};
  }

 private:
  std::map<std::string, std::map<std::string, std::vector<GlobalRank>>> ranks_;
};

Json LibraryRow(const Json& backend) {
  Json row = Json::object();
  for (const char* key : {"name", "library_version", "library_path", "device", "driver_version",
                          "is_double", "network", "call_timer"}) {
    row[key] = Optional(backend, key);
  }
  return row;
}

}  // namespace

const Json& Optional(const Json& object, const char* key) {
  static const Json* const null = new Json();
  const auto found = object.find(key);
  return found == object.end() ? *null : *found;
}

const Json::array_t& Items(const Json& list) {
  static const Json::array_t* const none = new Json::array_t();
  return list.is_null() ? *none : list.get_ref<const Json::array_t&>();
}

Json NumberOrNull(const Json& value) {
  return value.is_null() || value.is_number() ? value : Json(value.get<double>());
}

std::string Clipped(const Json& text, size_t most_bytes) {
  const auto& whole = text.get_ref<const std::string&>();
  return whole.size() <= most_bytes ? whole : whole.substr(0, most_bytes) + "...";
}

absl::Status DamagedResultError(std::string_view why) {
  return InputError("the result is damaged ({}); run the command that wrote it again",
                    Printable(why));
}

std::vector<size_t> Heaviest(size_t count, size_t most, absl::FunctionRef<double(size_t)> weight) {
  std::vector<std::pair<double, size_t>> order;
  for (size_t index = 0; index < count; ++index) order.emplace_back(-weight(index), index);
  most = std::min(most, count);
  std::partial_sort(order.begin(), order.begin() + most, order.end());
  std::vector<size_t> indices;
  for (size_t place = 0; place < most; ++place) indices.push_back(order[place].second);
  return indices;
}

Json EnvironmentView(const Json& ranks) {
  std::set<std::string> hosts;
  SharedRows libraries;
  SharedRows settings;
  SharedRows variables;
  bool has_mock = false;
  for (const Json& entry : Items(ranks)) {
    const GlobalRank rank(entry.at("rank").get<int32_t>());
    if (entry.contains("host")) hosts.insert(entry.at("host").get<std::string>());
    for (const char* key : {"device_backend", "host_backend"}) {
      const Json& backend = Optional(entry, key);
      if (backend.is_null()) continue;
      libraries.Add(LibraryRow(backend), rank);
      has_mock = has_mock || backend.value("is_double", false);
    }
    for (const Json& setting : Items(Optional(entry, "settings"))) settings.Add(setting, rank);
    for (const auto& [name, value] : Optional(entry, "variables").items()) {
      variables.Add({{"name", name}, {"value", value}}, rank);
    }
  }
  return {{"hosts", hosts},
          {"has_mock", has_mock},
          {"libraries", libraries.View(ranks.size())},
          {"settings", settings.View(ranks.size())},
          {"variables", variables.View(ranks.size())}};
}

}  // namespace commreplay
