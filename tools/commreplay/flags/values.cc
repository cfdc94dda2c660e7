#include "tools/commreplay/flags/values.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include <span>
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "fmt/ranges.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/backends/settings/secrets.h"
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

ValueParser CountValue(std::optional<int32_t>& value, int32_t least, int32_t most) {
  return [&value, least, most](const std::string& text) {
    return CountValue(value.emplace(), least, most)(text);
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

ValueParser TimeValue(std::optional<Nanos>& value) {
  return [&value](const std::string& text) {
    absl::Duration time;
    if (!absl::ParseDuration(absl::StrReplaceAll(text, {{" ", ""}, {"µ", "u"}}), &time) ||
        time < absl::Microseconds(1) || time > absl::FromChrono(kMaxDuration)) {
      return InputError("expected a time with its unit, such as 33.4ms or 1.2s, up to 30 days");
    }
    value = absl::ToChronoNanoseconds(time);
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
      if (size < 1) return InputError("expected a size of at least 1 byte");
    }
    return InputError("expected a size such as 80GiB, 512M or 1073741824");
  };
}

ValueParser FactorValue(std::optional<double>& value, bool zero_allowed) {
  return [&value, zero_allowed](const std::string& text) {
    if (absl::SimpleAtod(text, &value.emplace()) && std::isfinite(*value) &&
        (*value > 0 || (zero_allowed && *value == 0))) {
      return absl::OkStatus();
    }
    return InputError("expected a number {}", zero_allowed ? "of at least 0" : "above 0");
  };
}

ValueParser PercentValue(double& fraction) {
  return [&fraction](const std::string& text) {
    double percent = 0;
    if (!absl::SimpleAtod(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)), &percent) ||
        !(percent >= 0 && percent < 100)) {
      return InputError("expected a percentage from 0 to below 100, such as 3 or 3%");
    }
    fraction = percent / 100;
    return absl::OkStatus();
  };
}

ValueParser NamesValue(std::vector<std::string>& names) {
  return [&names](const std::string& text) {
    for (const auto name : absl::StrSplit(text, ',')) {
      names.emplace_back(absl::StripAsciiWhitespace(name));
      if (names.back().empty()) return InputError("expected a list with commas between its items");
    }
    return absl::OkStatus();
  };
}

ValueParser KindsValue(std::vector<Kind>& kinds) {
  return [&kinds](const std::string& text) {
    std::vector<std::string> names;
    CR_RETURN_IF_ERROR(NamesValue(names)(text));
    std::vector<std::string> known;
    for (int kind = 0; kind < kKindCount; ++kind) known.emplace_back(Name(static_cast<Kind>(kind)));
    for (const std::string& name : names) {
      std::string chosen;
      CR_RETURN_IF_ERROR(ChoiceValue(chosen, known)(name));
      kinds.push_back(*KindNamed(chosen));
    }
    return absl::OkStatus();
  };
}

ValueParser RangesValue(std::vector<NumberRange>& ranges) {
  return [&ranges](const std::string& text) {
    std::vector<std::string> items;
    CR_RETURN_IF_ERROR(NamesValue(items)(text));
    for (const std::string& item : items) {
      const std::vector<std::string> ends = absl::StrSplit(item, '-');
      NumberRange& range = ranges.emplace_back();
      if (ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &range.first) ||
          !absl::SimpleAtoi(ends.back(), &range.last) || range.first > range.last) {
        return InputError("expected a number, or a rising range such as 2-5");
      }
    }
    return absl::OkStatus();
  };
}

ValueParser RangeValue(std::optional<NumberRange>& range) {
  return [&range](const std::string& text) {
    std::vector<NumberRange> parts;
    CR_RETURN_IF_ERROR(RangesValue(parts)(text));
    range = parts.front();
    for (const NumberRange part : std::span(parts).subspan(1)) {
      if (part.first - 1 != range->last)
        return InputError("expected numbers that follow each other");
      range->last = part.last;
    }
    return absl::OkStatus();
  };
}

ValueParser GivenReduceOpValue(std::vector<GivenReduceOp>& given) {
  return [&given](const std::string& text) {
    using enum ReduceOp;
    GivenReduceOp& entry = given.emplace_back();
    const size_t equals = text.rfind('=');
    if (equals == 0) return InputError("expected a group or a kind before the =");
    const bool has_scope = equals != std::string::npos;
    if (has_scope) entry.scope = text.substr(0, equals);
    std::vector<std::pair<std::string, ReduceOp>> words;
    for (const ReduceOp op : {kSum, kProduct, kMax, kMin, kAverage})
      words.emplace_back(Name(op), op);
    words.emplace_back("premul_sum", kAverage);
    return NamedValue(entry.op, std::move(words))(has_scope ? text.substr(equals + 1) : text);
  };
}

ValueParser VariableValue(Variables& variables) {
  return [&variables](const std::string& text) {
    const std::string name = AssignedName(text);
    if (name.empty()) return InputError("expected NAME=VALUE");
    variables[name] = text.substr(name.size() + 1);
    return CheckNothingIsHidden(text);
  };
}

}  // namespace commreplay
