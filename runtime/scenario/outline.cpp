#include "runtime/scenario/outline.h"

#include <simdjson.h>

#include "compiler/base/json.h"

namespace kueuec {
namespace {

namespace ondemand = simdjson::ondemand;

/// Parses an object, except that the list under `key` becomes what `read_list` makes of it.
Value read_except(ondemand::object object, std::string_view key, auto read_list) {
  Value::Object members;
  for (ondemand::field field : object) {
    Member& member = members.emplace_back(std::string(field.unescaped_key().value()));
    if (member.key == key) {
      member.value = read_list(field.value().get_array().value());
    } else if (auto parsed = parse_json(field.value().raw_json().value())) {
      member.value = std::move(*parsed);
    } else {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
  }
  return {std::move(members)};
}

}  // namespace

std::optional<Outline> read_outline(std::string& text) {
  Outline outline;
  const auto read_apply = [&](ondemand::array items) {
    for (ondemand::value item : items) outline.applied.back().push_back(item.raw_json().value());
    return Value::Array();
  };
  const auto read_steps = [&](ondemand::array items) {
    Value::Array steps;
    for (ondemand::object step : items) {
      outline.applied.emplace_back();
      steps.push_back(read_except(step, "apply", read_apply));
    }
    return steps;
  };
  try {
    ondemand::parser parser;
    ondemand::document document = parser.iterate(simdjson::pad(text));
    outline.scenario = read_except(document.get_object(), "steps", read_steps);
    if (document.at_end()) return outline;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace kueuec
