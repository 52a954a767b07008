#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/labels.h"
#include "compiler/base/quantity.h"
#include "compiler/base/time.h"
#include "compiler/base/value.h"

namespace kueuec {

/// A typed view of one part of a document.
///
/// A value of the wrong type is reported and then read as if it were absent, so a reader states what it wants
/// without handling errors, and one run finds every mistake. As in Kubernetes, null means absent.
class Field {
 public:
  /// A field that is no longer accepted, with what to write in its place.
  struct Retired {
    std::string_view key;
    std::string_view advice;
  };

  /// `name` is what messages call the value. It must outlive this view, as must `value`.
  Field(const Value& value, std::string_view name, Diagnostics& diagnostics)
      : value_(&value), name_(name), key_span_(value.span()), diagnostics_(&diagnostics) {}

  const Value& value() const { return *value_; }
  Diagnostics& diagnostics() const { return *diagnostics_; }
  std::string_view name() const { return name_; }
  explicit operator bool() const { return !value_->is_null(); }
  /// Where the key is written or, if it is absent, the key of the object that lacks it.
  Span key_span() const { return key_span_; }
  /// Where a scalar is written, or else the key.
  Span span() const;

  Field operator[](std::string_view key) const;
  /// Like `[]`, but reports a member that is absent from an object that is present.
  Field required(std::string_view key) const;
  /// Reports a value that is not an object, and each member that is repeated or is not one of `keys`.
  void allow_only(std::span<const std::string_view> keys, std::span<const Retired> retired = {}) const;
  void allow_only(std::initializer_list<std::string_view> keys,
                  std::initializer_list<Retired> retired = {}) const;

  std::vector<Field> items() const;
  /// The members of a map whose keys are the user's own.
  std::vector<Field> entries() const;

  std::string string(std::string_view fallback = "") const;
  std::optional<bool> boolean() const;
  std::optional<std::int32_t> int32() const;
  std::optional<std::int64_t> int64() const;
  std::optional<double> real() const;
  std::optional<Quantity> quantity() const;
  std::optional<Duration> duration() const;
  std::optional<Instant> instant() const;
  /// A string with its span. An empty string is absent.
  std::optional<Reference> reference() const;
  std::vector<std::string> strings() const;
  Labels labels() const;
  ResourceList resources() const;

  /// The position of the value among `choices`.
  std::optional<std::size_t> one_of(std::span<const std::string_view> choices) const;
  template <Spelled E>
  std::optional<E> choice() const {
    return one_of(spellings(E{})).transform([](std::size_t index) { return static_cast<E>(index); });
  }

  /// Reports that the value is not allowed: "`name` " and then `complaint`.
  Diagnostic& refuse(std::string_view complaint, Code code = Code::InvalidValue) const;

 private:
  Field child(const Member& member) const;
  bool expect(Value::Type type, std::string_view wanted) const;
  void report_repeated_keys() const;

  const Value* value_;
  std::string_view name_;
  Span key_span_;
  Diagnostics* diagnostics_;
};

}  // namespace kueuec
