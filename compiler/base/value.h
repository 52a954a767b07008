#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/base/source.h"

namespace kueuec {

struct Member;

/// A JSON or YAML document that knows where each of its parts was written.
///
/// Reading is forgiving: a missing key gives null, and a value of another type gives an empty result. Use
/// `Field` where a wrong type has to be reported.
class Value {
 public:
  enum class Type : std::uint8_t { Null, Boolean, Number, String, Array, Object };

  /// Kept as JSON spells it, so that no digit is lost.
  struct Number {
    std::string text;
  };
  using Array = std::vector<Value>;
  using Object = std::vector<Member>;

  Value() = default;
  Value(std::same_as<bool> auto boolean) : data_(boolean) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T integer) : Value(Number{std::to_string(integer)}) {}
  Value(Number number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(Array items);
  Value(Object members);

  // Out of line, because these recursive functions are most of the code that a use of Value would generate.
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  /// An object of the members that are not null.
  static Value object(Object members);
  static Value object();
  /// For where a reference is needed and there is nothing to refer to.
  static const Value& null();

  Type type() const { return static_cast<Type>(data_.index()); }
  bool is_null() const { return type() == Type::Null; }
  bool is_true() const;
  /// A string's text, or a number's digits.
  std::string_view text() const;
  std::optional<std::int64_t> integer() const;
  std::span<const Value> items() const;
  std::span<const Member> members() const;
  const Member* find(std::string_view key) const;
  const Value& operator[](std::string_view key) const;

  /// The member to write to, added if it is missing. Anything but an object first becomes an empty one.
  Value& at(std::string_view key);
  /// The items to write to. Anything but an array first becomes an empty one.
  Array& mutable_items();
  void erase(std::string_view key);

  Span span() const { return span_; }
  void set_span(Span span) { span_ = span; }

  /// Equal as JSON: spans and the order of members do not count.
  friend bool operator==(const Value& a, const Value& b);

 private:
  std::variant<std::monostate, bool, Number, std::string, Array, Object> data_;
  Span span_;
};

struct Member {
  std::string key;
  Value value;
  Span key_span;
};

/// The deepest nesting that the readers accept.
inline constexpr std::size_t max_document_depth = 128;

/// The most that they take from one file.
struct ReadLimits {
  /// Each needs a hundred bytes or more, however short its text.
  std::size_t values = 4'000'000;
  /// yaml-cpp reads only a few of them in a second.
  std::size_t yaml_mebibytes = 48;
};
/// A history or a scenario cannot be split, so it may be as large as any file.
inline constexpr ReadLimits limits_of_a_record{std::numeric_limits<std::size_t>::max(), 1024};

}  // namespace kueuec
