#include "compiler/base/archive.h"

#include <fmt/format.h>

namespace kueuec {

Value ArchiveWriter::write(Span span) {
  spans_.push_back(span);
  return spans_.size() - 1;
}

Value ArchiveWriter::write(double number) { return Value::Number{fmt::format("{}", number)}; }

Value ArchiveWriter::write(Amount amount) {
  return amount.is_unlimited() ? Value("unlimited") : Value::Number{to_string(amount.units())};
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
