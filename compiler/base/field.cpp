#include "compiler/base/field.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/text.h"

namespace kueuec {
namespace {

std::string_view describe(Value::Type type) {
  constexpr auto nouns = spelled_as("null", "a boolean", "a number", "a string", "a list", "a map");
  return nouns[std::to_underlying(type)];
}

std::string alternatives(std::span<const std::string_view> choices) {
  std::vector<std::string> words;
  for (const std::string_view choice : choices) words.push_back(ticked(choice));
  return join_words(words, "or", 20);
}

}  // namespace

Span Field::span() const {
  const Value::Type type = value_->type();
  return type == Value::Type::Null || type == Value::Type::Array || type == Value::Type::Object
             ? key_span_
             : value_->span();
}

Field Field::child(const Member& member) const {
  Field field(member.value, member.key, *diagnostics_);
  field.key_span_ = member.key_span;
  return field;
}

Field Field::operator[](std::string_view key) const {
  if (const Member* member = value_->find(key)) return child(*member);
  Field absent((*value_)[key], key, *diagnostics_);
  absent.key_span_ = key_span_;
  return absent;
}

Field Field::required(std::string_view key) const {
  const Field field = (*this)[key];
  if (!field && value_->type() == Value::Type::Object) {
    diagnostics_->error(Code::MissingField, key_span_, fmt::format("`{}` needs the field `{}`", name_, key));
  }
  return field;
}

void Field::allow_only(std::span<const std::string_view> keys, std::span<const Retired> retired) const {
  if (!expect(Value::Type::Object, "a map")) return;
  report_repeated_keys();
  for (const Member& member : value_->members()) {
    if (std::ranges::contains(keys, member.key)) continue;
    const auto known = std::ranges::find(retired, member.key, &Retired::key);
    std::string help = known != retired.end() ? std::string(known->advice) : did_you_mean(member.key, keys);
    diagnostics_
        ->error(Code::UnknownField, member.key_span, fmt::format("`{}` has no field `{}`", name_, member.key))
        .with_help(help.empty() ? "expected " + alternatives(keys) : std::move(help));
  }
}

void Field::allow_only(std::initializer_list<std::string_view> keys,
                       std::initializer_list<Retired> retired) const {
  allow_only(std::span(keys), std::span(retired));
}

void Field::report_repeated_keys() const {
  // Most maps are small and repeat nothing, which is quicker to see without hashing.
  const std::span<const Member> members = value_->members();
  const auto is_first = [&](const Member& member) {
    return &*std::ranges::find(members, member.key, &Member::key) == &member;
  };
  if (members.size() <= 8 && std::ranges::all_of(members, is_first)) return;
  llvm::SmallDenseMap<llvm::StringRef, Span, 16> seen;
  for (const Member& member : value_->members()) {
    if (const auto [first, is_new] = seen.try_emplace(member.key, member.key_span); !is_new) {
      diagnostics_
          ->error(Code::Duplicate, member.key_span, fmt::format("`{}` is set twice", member.key),
                  "set again here")
          .label(first->second, "first set here");
    }
  }
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  if (!expect(Value::Type::Array, "a list")) return fields;
  fields.reserve(value_->items().size());
  for (const Value& item : value_->items()) {
    Field& field = fields.emplace_back(item, name_, *diagnostics_);
    if (!item.members().empty()) field.key_span_ = item.members().front().key_span;
    if (!field) refuse("has an empty item", Code::WrongType);
  }
  return fields;
}

std::vector<Field> Field::entries() const {
  std::vector<Field> fields;
  if (!expect(Value::Type::Object, "a map")) return fields;
  report_repeated_keys();
  fields.reserve(value_->members().size());
  for (const Member& member : value_->members()) fields.push_back(child(member));
  return fields;
}

std::string Field::string(std::string_view fallback) const {
  return std::string(expect(Value::Type::String, "a string") ? value_->text() : fallback);
}

std::optional<bool> Field::boolean() const {
  if (!expect(Value::Type::Boolean, "`true` or `false`")) return std::nullopt;
  return value_->is_true();
}

std::optional<std::int64_t> Field::int64() const {
  if (!expect(Value::Type::Number, "an integer")) return std::nullopt;
  const std::optional<std::int64_t> integer = value_->integer();
  if (!integer) refuse("must be an integer that fits in 64 bits");
  return integer;
}

std::optional<std::int32_t> Field::int32() const {
  const std::optional<std::int64_t> integer = int64();
  if (integer && std::in_range<std::int32_t>(*integer)) return static_cast<std::int32_t>(*integer);
  if (integer) refuse("must fit in 32 bits");
  return std::nullopt;
}

std::optional<double> Field::real() const {
  if (!expect(Value::Type::Number, "a number")) return std::nullopt;
  const std::string_view digits = value_->text();
  double number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

std::optional<Quantity> Field::quantity() const {
  if (value_->type() != Value::Type::Number && !expect(Value::Type::String, "a quantity"))
    return std::nullopt;
  const std::optional<Quantity> parsed = Quantity::parse(value_->text());
  if (!parsed)
    refuse(fmt::format("is `{}`, which is not a quantity", value_->text()))
        .with_help("write it like `8`, `500m`, `64Gi` or `1.5T`");
  return parsed;
}

std::optional<Duration> Field::duration() const {
  if (!expect(Value::Type::String, "a duration")) return std::nullopt;
  const std::optional<Duration> parsed = Duration::parse(value_->text());
  if (!parsed) refuse("is not a duration").with_help("write it like `90s`, `10m` or `1h30m`");
  return parsed;
}

std::optional<Instant> Field::instant() const {
  if (!expect(Value::Type::String, "a time")) return std::nullopt;
  const std::optional<Instant> parsed = Instant::parse(value_->text());
  if (!parsed) refuse("is not a time").with_help("write it like `2026-01-01T09:00:00Z`");
  return parsed;
}

std::optional<Reference> Field::reference() const {
  std::string text = string();
  if (text.empty()) return std::nullopt;
  return Reference{std::move(text), span()};
}

std::vector<std::string> Field::strings() const {
  std::vector<std::string> texts;
  for (const Field& item : items()) texts.push_back(item.string());
  return texts;
}

Labels Field::labels() const {
  Labels map;
  for (const Field& entry : entries()) {
    if (entry) map.emplace(entry.name(), entry.string());
  }
  return map;
}

ResourceList Field::resources() const {
  ResourceList list;
  for (const Field& entry : entries()) {
    if (const std::optional<Quantity> amount = entry.quantity()) list.emplace(entry.name(), *amount);
  }
  return list;
}

std::optional<std::size_t> Field::one_of(std::span<const std::string_view> choices) const {
  if (!expect(Value::Type::String, "a string")) return std::nullopt;
  const auto found = std::ranges::find(choices, value_->text());
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string help = did_you_mean(value_->text(), choices);
  refuse(fmt::format("cannot be `{}`", value_->text()))
      .with_help(help.empty() ? "expected " + alternatives(choices) : std::move(help));
  return std::nullopt;
}

Diagnostic& Field::refuse(std::string_view complaint, Code code) const {
  return diagnostics_->error(code, span(), fmt::format("`{}` {}", name_, complaint));
}

bool Field::expect(Value::Type type, std::string_view wanted) const {
  const Value::Type actual = value_->type();
  if (actual == type) return true;
  if (actual == Value::Type::Null) return false;
  Diagnostic& diagnostic =
      refuse(fmt::format("must be {}, not {}", wanted, describe(actual)), Code::WrongType);
  if (wanted == "a string" && (actual == Value::Type::Boolean || actual == Value::Type::Number)) {
    diagnostic.with_help("put it in quotes");
  }
  return false;
}

}  // namespace kueuec
