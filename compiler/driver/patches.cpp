#include "compiler/driver/patches.h"

#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace kueuec {
namespace {

bool matches_pattern(std::string_view pattern, std::string_view text) {
  return pattern.empty() || pattern == text ||
         (!llvm::Regex::isLiteralERE(pattern) && llvm::Regex(fmt::format("^({})$", pattern)).match(text));
}

/// Selectors are not looked at: a patch is only blamed for a value that it has too.
bool may_apply(const Patch& patch, const Value& object, std::string_view written_name) {
  const bool has_target = !patch.target.is_null();
  if (!has_target && patch.body["kind"].is_null()) return false;
  const std::string_view name = (has_target ? patch.target : patch.body["metadata"])["name"].text();
  return matches_pattern((has_target ? patch.target : patch.body)["kind"].text(), object["kind"].text()) &&
         (matches_pattern(name, written_name) || matches_pattern(name, object["metadata"]["name"].text()));
}

std::string unescape_pointer(llvm::StringRef token) {
  std::string key;
  while (!token.empty()) {
    if (token.consume_front("~1")) {
      key += '/';
    } else {
      key += token.front();
      token = token.drop_front(token.starts_with("~0") ? 2 : 1);
    }
  }
  return key;
}

/// `value`, at the place in `rendered` that a JSON Pointer leads to. Null if that has no such place.
Value place_at(llvm::StringRef pointer, const Value& value, const Value& rendered) {
  if (!pointer.consume_front("/")) return value;
  const llvm::StringRef token = pointer.take_until([](char c) { return c == '/'; });
  const llvm::StringRef rest = pointer.drop_front(token.size());
  Value part;
  if (std::size_t index = rendered.items().size() - 1;
      (token == "-" || llvm::to_integer(token, index, 10)) && index < rendered.items().size()) {
    part.mutable_items().resize(index);
    part.mutable_items().push_back(place_at(rest, value, rendered.items()[index]));
  } else if (const Member* member = rendered.find(unescape_pointer(token))) {
    part = Value::Object{{member->key, place_at(rest, value, member->value), value.span()}};
  }
  part.set_span(value.span());
  return part;
}

}  // namespace

std::vector<Value> parts_set_by(std::span<const Patch> patches, const Value& object,
                                std::string_view written_name) {
  std::vector<Value> parts;
  for (const Patch& patch : std::views::reverse(patches)) {
    if (!may_apply(patch, object, written_name)) continue;
    if (patch.body.type() == Value::Type::Object) {
      // Its name only says what it is for.
      Value& part = parts.emplace_back(patch.body);
      for (const std::string_view key : {"apiVersion", "kind"}) part.erase(key);
      for (const std::string_view key : {"name", "namespace"}) part.at("metadata").erase(key);
    }
    for (const Value& operation : std::views::reverse(patch.body.items())) {
      if (operation["op"].text() == "add" || operation["op"].text() == "replace")
        parts.push_back(place_at(operation["path"].text(), operation["value"], object));
    }
  }
  return parts;
}

}  // namespace kueuec
