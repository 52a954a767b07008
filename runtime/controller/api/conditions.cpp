#include "runtime/controller/api/conditions.h"

#include <algorithm>

#include "compiler/base/text.h"
#include "compiler/policy/metadata.h"

namespace kueuec::controller {

bool is_true(const Value& object, std::string_view condition) {
  return find_condition(object, condition)["status"].text() == "True";
}

std::string_view reason_of(const Value& object, std::string_view condition) {
  return find_condition(object, condition)["reason"].text();
}

std::optional<Instant> time_of(const Value& object, std::string_view condition) {
  return Instant::parse(find_condition(object, condition)["lastTransitionTime"].text());
}

void set_condition(Value& status, const Value& object, const StatusCondition& condition, Instant now) {
  constexpr std::size_t max_message_bytes = 4096;
  const std::string_view truth = condition.holds ? "True" : "False";
  Value& entry = entry_in(status.at("conditions"), "type", condition.type);
  if (entry["status"].text() != truth) entry.at("lastTransitionTime") = now.str();
  entry.at("status") = truth;
  entry.at("reason") = condition.reason;
  entry.at("message") = shortened(condition.message, max_message_bytes);
  entry.at("observedGeneration") = object["metadata"]["generation"].integer().value_or(0);
}

Value& entry_in(Value& list, std::string_view key, std::string_view name) {
  Value::Array& items = list.mutable_items();
  const auto found = std::ranges::find(items, name, [&](const Value& item) { return item[key].text(); });
  if (found != items.end()) return *found;
  return items.emplace_back(Value::object({{std::string(key), name}}));
}

const Value& entry_named(const Value& list, std::string_view name) {
  const auto items = list.items();
  const auto found = std::ranges::find(items, name, [](const Value& item) { return item["name"].text(); });
  return found == items.end() ? Value::null() : *found;
}

std::string first_complaint(const Diagnostics& diagnostics) {
  const auto error = std::ranges::find(diagnostics.all(), Level::Error, &Diagnostic::level);
  return error == diagnostics.all().end() ? "" : error->message;
}

}  // namespace kueuec::controller
