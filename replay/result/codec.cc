#include "replay/result/codec.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "nlohmann/json.hpp"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/text.h"

namespace commreplay {

Codec::Codec(Codec& parent, const JsonView* source, std::string_view key)
    : state_(parent.state_), source_(source), parent_(&parent), key_(key) {
  if (parent.children_++ > 0 && !reading()) state_.text += ',';
}

std::string Codec::Write(std::string_view document, Fields value) {
  State state{.document = document};
  Codec root(state, nullptr);
  value(root);
  if (!document.empty()) state.text += '\n';
  return std::move(state.text);
}

absl::Status Codec::Read(std::string_view document, const JsonView& root, Fields value) {
  State state{.reading = true, .document = document};
  Codec json(state, &root);
  value(json);
  return state.fault;
}

absl::Status Codec::Read(std::string_view text, Fields value) {
  CR_ASSIGN_OR_RETURN(const JsonDocument parsed, JsonDocument::Parse(text));
  return Read("", parsed.root(), value);
}

void Codec::Nested(std::string_view key, Fields fields) {
  Field(key, [&](Codec& field) { field.Object(fields); });
}

void Codec::Require(bool holds, std::string_view key) {
  if (!holds && reading()) Fail(Codec(*this, source_, key).Place());
}

bool Codec::Has(std::string_view key) const { return reading() && source_->Find(key).exists(); }

bool Codec::IsNull(std::string_view key) const { return reading() && source_->Find(key).is_null(); }

void Codec::Object(Fields fields) {
  if (reading()) return source_->is_object() ? fields(*this) : Fail(Place());
  if (IsOwnLine()) {
    parent_->has_lines_ = true;
    state_.text += "\n  ";
  }
  has_lines_ = parent_ == nullptr && !document().empty();
  state_.text += '{';
  fields(*this);
  state_.text += has_lines_ ? "\n}" : "}";
}

void Codec::Field(std::string_view key, Fields value) {
  if (reading()) {
    const JsonView source = source_->Find(key);
    Codec field(*this, &source, key);
    if (state_.fault.ok()) value(field);
    return;
  }
  Codec field(*this, nullptr, key);
  if (has_lines_) state_.text += "\n ";
  Scalar(key);
  state_.text += has_lines_ ? ": " : ":";
  value(field);
}

void Codec::List(size_t size, absl::FunctionRef<void(Codec&, size_t)> element) {
  if (reading()) {
    if (!source_->is_array()) return Fail(Place());
    source_->ForEachElement([&](JsonView source) {
      if (!state_.fault.ok()) return;
      Codec item(*this, &source, {});
      element(item, children_ - 1);
    });
    return;
  }
  state_.text += '[';
  for (size_t index = 0; index < size; ++index) {
    Codec item(*this, nullptr, {});
    element(item, index);
  }
  state_.text += has_lines_ ? "\n ]" : "]";
}

bool Codec::Null(bool absent) {
  if (reading()) return source_->is_null();
  if (absent) state_.text += "null";
  return absent;
}

void Codec::Scalar(bool& value) {
  if (!reading()) {
    state_.text += value ? "true" : "false";
  } else if (const std::optional<bool> read = source_->AsBool()) {
    value = *read;
  } else {
    Fail(Place());
  }
}

void Codec::Scalar(double& value) {
  if (reading()) {
    const std::optional<double> read = source_->AsDouble();
    value = read.value_or(0);
    if (!read) Fail(Place());
  } else if (!Null(!std::isfinite(value))) {
    const std::string digits = fmt::to_string(value);
    state_.text += digits;
    // So that a figure has one type in languages that tell integers apart.
    if (digits.find_first_of(".e") == std::string::npos) state_.text += ".0";
  }
}

void Codec::Integer(int64_t& value, int64_t least, int64_t most) {
  if (!reading()) {
    const fmt::format_int digits(value);
    state_.text.append(digits.data(), digits.size());
  } else if (const std::optional<int64_t> read = source_->AsInt();
             read && *read >= least && *read <= most) {
    value = *read;
  } else {
    Fail(Place());
  }
}

void Codec::Scalar(std::string& value) {
  if (!reading()) return Scalar(std::string_view(value));
  const std::optional<std::string_view> read = source_->AsString();
  value = read.value_or("");
  if (!read) Fail(Place());
}

void Codec::Scalar(std::string_view value) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(value, is_plain)) {
    state_.text.append("\"").append(value).append("\"");
    return;
  }
  state_.text += nlohmann::json(value).dump(-1, ' ', /*ensure_ascii=*/true,
                                            nlohmann::json::error_handler_t::replace);
}

int Codec::Word(int value, int count, absl::FunctionRef<std::string_view(int)> name) {
  if (!reading()) {
    Scalar(name(value));
    return value;
  }
  for (int each = 0; each < count; ++each) {
    if (source_->AsString() == name(each)) return each;
  }
  Fail(Place());
  return value;
}

size_t Codec::SizeRead() const { return source_->size(); }

std::vector<std::string> Codec::KeysRead() const {
  std::vector<std::string> keys;
  if (!reading()) return keys;
  source_->ForEachField([&](std::string_view key, JsonView) { keys.emplace_back(key); });
  return keys;
}

// An element of a list that stands at a key of a document.
bool Codec::IsOwnLine() const {
  return key_.data() == nullptr && parent_ != nullptr && parent_->parent_ != nullptr &&
         parent_->parent_->parent_ == nullptr && !document().empty();
}

std::string Codec::Place() const {
  if (parent_ == nullptr) return "";
  const std::string outer = parent_->Place();
  if (key_.data() == nullptr) return fmt::format("{}[{}]", outer, parent_->children_ - 1);
  return fmt::format("{}{}{:.60}", outer, outer.empty() ? "" : ".", Printable(key_));
}

void Codec::Fail(const std::string& place) {
  state_.fault.Update(place.empty() ? InputError("its value is of the wrong type")
                                    : InputError("\"{}\" is missing or impossible", place));
}

}  // namespace commreplay
