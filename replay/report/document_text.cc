#include "replay/report/document_text.h"

#include <algorithm>
#include <utility>

#include "fmt/format.h"

namespace commreplay {

DocumentWriter::DocumentWriter(const Json& opening) {
  for (const auto& [key, value] : opening.get_ref<const Json::object_t&>()) {
    if (value.is_array() && !value.empty() && value.front().is_object()) {
      AddList(key, value.get_ref<const Json::array_t&>(), std::identity());
    } else {
      AddKey(key);
      text_ += Compact(value);
    }
  }
}

std::string DocumentWriter::Finish() && {
  text_ += "\n}\n";
  return std::move(text_);
}

std::string DocumentWriter::Compact(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

void DocumentWriter::AddKey(std::string_view key) {
  text_ += (text_.empty() ? "{\n " : ",\n ") + Compact(key) + ": ";
}

void DocumentWriter::AddLines(std::string_view key, size_t count,
                              absl::FunctionRef<std::string(size_t)> line) {
  AddKey(key);
  for (size_t index = 0; index < count; ++index) {
    text_ += index == 0 ? "[\n  " : ",\n  ";
    text_ += line(index);
  }
  text_ += count == 0 ? "[]" : "\n ]";
}

std::string Serialise(const Json& document) { return DocumentWriter(document).Finish(); }

bool IsDocumentOf(std::string_view command, std::string_view text) {
  const size_t start = std::min(text.find("\n \"document\": "), text.size());
  return text.substr(start).starts_with(fmt::format("\n \"document\": \"{}\"", command));
}

SplitDocument ParseAllBut(std::initializer_list<std::string_view> keys, std::string_view text) {
  UnparsedLists lists;
  std::vector<std::string_view>* open_list = nullptr;
  std::string rest;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!line.starts_with("  ")) {
      const auto* key = std::ranges::find_if(
          keys, [&](std::string_view each) { return line == fmt::format(" \"{}\": [", each); });
      open_list = key == keys.end() ? nullptr : &lists[std::string(*key)];
    } else if (open_list != nullptr) {
      open_list->push_back(line.substr(0, line.size() - (line.ends_with(',') ? 1 : 0)));
      continue;
    }
    rest += line;
  }
  return {Json::parse(rest), std::move(lists)};
}

}  // namespace commreplay
