#include "tools/commreplay/values.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "fmt/ranges.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {

ValueParser TextValue(std::string& value) {
  return [&value](const std::string& text) {
    value = text;
    return text.empty() ? InputError("expected some text") : absl::OkStatus();
  };
}

ValueParser ChoiceValue(std::string& value, std::vector<std::string> choices) {
  return [&value, choices = std::move(choices)](const std::string& text) {
    value = text;
    if (std::ranges::find(choices, text) != choices.end()) return absl::OkStatus();
    return InputError("expected one of {}", fmt::join(choices, ", "));
  };
}

ValueParser CountValue(int32_t& value, int32_t least, int32_t most) {
  return [&value, least, most](const std::string& text) {
    if (absl::SimpleAtoi(text, &value) && value >= least && value <= most) return absl::OkStatus();
    return InputError("expected a whole number from {} to {}", least, most);
  };
}

ValueParser SecondsValue(Nanos& value) {
  return [&value](const std::string& text) {
    double seconds = 0;
    if (!absl::SimpleAtod(text, &seconds) || !(seconds >= 1e-3) ||
        seconds > ToMicros(kMaxDuration) / 1e6) {
      return InputError("expected seconds, from a millisecond to 30 days");
    }
    value = Nanos(std::llround(seconds * 1e9));
    return absl::OkStatus();
  };
}

ValueParser BytesValue(std::optional<Bytes>& value) {
  return [&value](const std::string& text) {
    const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text.substr(digits)));
    const size_t prefix =
        unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
    const bool has_prefix = prefix != std::string_view::npos;
    const std::string rest = unit.substr(has_prefix ? 1 : 0);
    double size = 0;
    if (absl::SimpleAtod(text.substr(0, digits), &size) &&
        (rest.empty() || rest == "b" || (has_prefix && rest == "ib"))) {
      size *= std::pow(rest == "b" ? 1000 : 1024, has_prefix ? prefix + 1 : 0);
      if (size >= 1 && size < 0x1p62) {
        value = Bytes(std::llround(size));
        return absl::OkStatus();
      }
    }
    return InputError("expected a size such as 80GiB, 512M or 1073741824");
  };
}

ValueParser VariableValue(Variables& variables) {
  return [&variables](const std::string& text) {
    const size_t equals = text.find('=');
    const std::string name = text.substr(0, equals);
    const auto is_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
    if (equals == std::string::npos || name.empty() || !std::ranges::all_of(name, is_word)) {
      return InputError("expected NAME=VALUE");
    }
    variables[name] = text.substr(equals + 1);
    return absl::OkStatus();
  };
}

}  // namespace commreplay
