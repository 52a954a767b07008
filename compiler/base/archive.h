#pragma once

// How structures are stored in a compiled file.
//
// A structure lists its members once, in a `describe(archive, value)` that serves both directions. Members
// are stored by name and a missing one keeps its default, so adding a member needs no new version of the
// format. A span is stored as its position in a separate list, so that moving a line changes only that list.

#include <array>
#include <concepts>
#include <map>
#include <optional>
#include <type_traits>
#include <vector>

#include "compiler/base/condition.h"
#include "compiler/base/field.h"
#include "compiler/base/settings.h"

namespace kueuec {

/// `T` or `const T`.
template <class U, class T>
concept Is = std::same_as<std::remove_const_t<U>, T>;

template <class T>
concept IdType = std::is_enum_v<T> && !Spelled<T>;

class ArchiveWriter {
 public:
  const std::vector<Span>& spans() const { return spans_; }

  Value write(Span span);
  static Value write(const std::string& text) { return text; }
  static Value write(const Value& value) { return value; }
  static Value write(double number);
  static Value write(Amount amount);
  static Value write(Quantity quantity) { return quantity.str(); }
  static Value write(Duration duration) { return duration.nanos; }
  static Value write(std::integral auto number) { return number; }
  static Value write(Spelled auto choice) { return spell(choice); }
  static Value write(IdType auto id) { return is_set(id) ? Value(std::to_underlying(id)) : Value(); }

  template <class T>
  Value write(const std::optional<T>& value) {
    return value ? write(*value) : Value();
  }
  template <class T>
  Value write(const Spanned<T>& spanned) {
    return Value::Array{write(spanned.value), write(spanned.span)};
  }
  template <class T>
  Value write(const std::map<std::string, T, std::less<>>& map) {
    Value object;
    for (const auto& [key, value] : map) object.at(key) = write(value);
    return object;
  }
  template <class T>
    requires std::is_class_v<T>
  Value write(const T& value) {
    if constexpr (requires { value.begin(); }) {
      Value array;
      for (const auto& item : value) array.mutable_items().push_back(write(item));
      return array;
    } else {
      Value::Object members;
      describe([&](std::string_view key,
                   const auto& member) { members.emplace_back(std::string(key), write(member)); },
               value);
      return Value::object(std::move(members));
    }
  }

 private:
  std::vector<Span> spans_;
};

/// Reports, through the Field, whatever does not have the shape that is expected.
class ArchiveReader {
 public:
  explicit ArchiveReader(std::vector<Span> spans) : spans_(std::move(spans)) {}

  void read(const Field& field, Span& span) const;
  static void read(const Field& field, std::string& text) { text = field.string(); }
  static void read(const Field& field, Value& value) { value = field.value(); }
  static void read(const Field& field, bool& flag) { flag = field.boolean().value_or(false); }
  static void read(const Field& field, double& number) { number = field.real().value_or(0); }
  static void read(const Field& field, Amount& amount);
  static void read(const Field& field, Quantity& quantity) {
    quantity = field.quantity().value_or(Quantity());
  }
  static void read(const Field& field, Duration& duration) { read(field, duration.nanos); }

  template <std::integral T>
  static void read(const Field& field, T& number) {
    const std::int64_t wide = field.int64().value_or(0);
    if (!std::in_range<T>(wide)) field.refuse("is out of range");
    number = static_cast<T>(wide);
  }
  template <Spelled T>
  static void read(const Field& field, T& choice) {
    choice = field.choice<T>().value_or(T{});
  }
  template <IdType T>
  static void read(const Field& field, T& id) {
    std::uint32_t index = 0;
    read(field, index);
    id = static_cast<T>(index);
  }
  template <class T>
  void read(const Field& field, std::optional<T>& value) const {
    read(field, value.emplace());
  }
  template <class T>
  void read(const Field& field, Spanned<T>& spanned) const {
    if (const std::vector<Field> parts = exactly(2, field); !parts.empty()) {
      read(parts[0], spanned.value);
      read(parts[1], spanned.span);
    }
  }
  template <class T>
  void read(const Field& field, std::map<std::string, T, std::less<>>& map) const {
    for (const Field& entry : field.entries()) read(entry, map[std::string(entry.name())]);
  }
  template <class T>
  void read(const Field& field, std::vector<T>& items) const {
    items.clear();
    for (const Field& item : field.items()) read(item, items.emplace_back());
  }
  template <class T, std::size_t Count>
  void read(const Field& field, std::array<T, Count>& items) const {
    const std::vector<Field> parts = exactly(Count, field);
    for (std::size_t i = 0; i < parts.size(); ++i) read(parts[i], items[i]);
  }
  template <class Id, class T>
  void read(const Field& field, Store<Id, T>& store) const {
    read(field, store.items());
  }
  template <class T>
    requires std::is_class_v<T>
  void read(const Field& field, T& value) const {
    std::vector<std::string_view> keys;
    const auto read_member = [&](std::string_view key, auto& member) {
      keys.push_back(key);
      if (const Field stored = field[key]) this->read(stored, member);
    };
    describe(read_member, value);
    field.allow_only(keys);
  }

 private:
  /// The items, or none if there are not that many.
  static std::vector<Field> exactly(std::size_t count, const Field& field);

  std::vector<Span> spans_;
};

void describe(auto member, Is<Requirement> auto& requirement) {
  member("key", requirement.key);
  member("operator", requirement.op);
  member("values", requirement.values);
}

void describe(auto member, Is<Selector> auto& selector) {
  member("labels", selector.match_labels);
  member("requirements", selector.requirements);
}

void describe(auto member, Is<Trait> auto& trait) {
  member("of", trait.party);
  member("attribute", trait.attribute);
  member("key", trait.key);
  member("values", trait.values);
  member("least", trait.least);
}

void describe(auto member, Is<Taint> auto& taint) {
  member("key", taint.key);
  member("value", taint.value);
  member("effect", taint.effect);
}

void describe(auto member, Is<Toleration> auto& toleration) {
  member("key", toleration.key);
  member("operator", toleration.op);
  member("value", toleration.value);
  member("effect", toleration.effect);
  member("seconds", toleration.seconds);
}

void describe(auto member, Is<UsageAccounting> auto& accounting) {
  member("halfLife", accounting.half_life);
  member("samplingInterval", accounting.sampling_interval);
  member("weights", accounting.weights);
}

}  // namespace kueuec
