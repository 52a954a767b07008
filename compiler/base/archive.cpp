#include "compiler/base/archive.h"

#include <fmt/format.h>

#include "compiler/base/json.h"

namespace kueuec {

void ArchiveWriter::add(Span span) {
  add(spans_.size());
  spans_.push_back(span);
}

void ArchiveWriter::add(std::string_view text) { append_json_string(text, text_); }

void ArchiveWriter::add(const Value& value) {
  if (!value.is_null()) text_ += to_json(value);
}

void ArchiveWriter::add(double number) { text_ += fmt::format("{}", number); }

void ArchiveWriter::add(Amount amount) {
  text_ += amount.is_unlimited() ? R"("unlimited")" : to_string(amount.units());
}

void ArchiveWriter::begin_member(std::size_t start, std::string_view key) {
  text_ += text_.size() == start ? '{' : ',';
  add(key);
  text_ += ':';
}

void ArchiveReader::read(const Field& field, Span& span) const {
  std::size_t index = 0;
  read(field, index);
  if (index < spans_.size()) {
    span = spans_[index];
  } else {
    field.refuse("is not in the source map");
  }
}

void ArchiveReader::read(const Field& field, Amount& amount) {
  amount = field.value().text() == "unlimited" ? Amount::unlimited() : Amount(field.int64().value_or(0));
}

std::vector<Field> ArchiveReader::exactly(std::size_t count, const Field& field) {
  std::vector<Field> items = field.items();
  if (items.size() == count) return items;
  field.refuse(fmt::format("must have {} items", count));
  return {};
}

}  // namespace kueuec
