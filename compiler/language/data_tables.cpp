#include "compiler/language/data_tables.h"

#include <fmt/format.h>
#include <llvm/ADT/StringMap.h>

#include "compiler/base/csv.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "compiler/language/bounds.h"
#include "compiler/language/fields.h"
#include "compiler/language/string_literal.h"

namespace kueuec::language {
namespace {

using ast::Expression;
using Kind = Expression::Kind;

ast::Name as_key(const std::string& text, Span span) { return {{text, span}, !is_word(text)}; }

void report_repeats(std::span<const ast::Name> keys, Diagnostics& diagnostics) {
  llvm::StringMap<Span> seen;
  for (const ast::Name& key : keys) {
    const auto [first, is_new] = seen.try_emplace(key.value, key.span);
    if (!is_new && !key.value.empty()) report_repeated_key(key, first->second, diagnostics);
  }
}

Expression to_expression(const Value& value, Span fallback, Diagnostics& diagnostics) {
  const Span span = value.span().is_known() ? value.span() : fallback;
  Expression result{Kind::List, span};
  switch (value.type()) {
    case Value::Type::Null: diagnostics.error(Code::WrongType, span, "this item is empty"); break;
    case Value::Type::Boolean: return boolean(value.is_true(), span);
    case Value::Type::Number: return {Kind::Number, span, std::string(value.text())};
    case Value::Type::String:
      result = guess_value(std::string(value.text()), span);
      // These are strings only because they were put in quotes.
      if (result.is_boolean() || value.text().find_first_not_of("-0123456789.") == std::string_view::npos)
        result.kind = Kind::String;
      break;
    case Value::Type::Array:
      for (const Value& item : value.items())
        result.operands.push_back(to_expression(item, span, diagnostics));
      break;
    case Value::Type::Object:
      result.kind = Kind::Record;
      for (const Member& member : value.members()) {
        if (member.value.is_null()) continue;
        result.names.push_back(as_key(member.key, member.key_span));
        result.operands.push_back(to_expression(member.value, span, diagnostics));
      }
      report_repeats(result.names, diagnostics);
      break;
  }
  return result;
}

}  // namespace

const Expression& DataTables::read(FileId from, const Reference& path) {
  const llvm::StringRef name = path.value;
  const bool has_rows = name.ends_with_insensitive(".csv") || name.ends_with_insensitive(".tsv");
  if (!has_rows && !name.ends_with_insensitive(".yaml") && !name.ends_with_insensitive(".yml") &&
      !name.ends_with_insensitive(".json"))
    fail(Code::InvalidValue, path.span, "a table must be a `.csv`, `.tsv`, `.yaml`, `.yml` or `.json` file");
  auto known = files_.find({from, path.value});
  if (known == files_.end()) {
    const std::expected<FileId, std::string> opened = surroundings_->open(from, path.value);
    if (!opened)
      fail(Code::UnreadableFile, path.span, fmt::format("cannot read `{}`: {}", path.value, opened.error()));
    known = files_.emplace(std::pair(from, path.value), *opened).first;
  }
  const FileId file = known->second;
  const auto [table, is_new] = tables_.try_emplace(file);
  if (is_new) {
    if (sources_->text(file).size() > max_reached_bytes)
      fail(Code::LimitExceeded, path.span,
           fmt::format("a table can have {} MiB at most", max_reached_bytes >> 20U));
    const std::size_t errors_before = diagnostics_->error_count();
    Expression content = has_rows ? read_rows(file) : read_document(file);
    if (diagnostics_->error_count() == errors_before) table->second = std::move(content);
  }
  if (!table->second) throw Mistake();
  return *table->second;
}

Expression DataTables::read_rows(FileId file) {
  const std::vector<std::vector<Reference>> rows = read_csv(*sources_, file, *diagnostics_);
  Expression list{Kind::List, sources_->span_at(file, 0, 0)};
  // A failed export must not compile to a policy without teams.
  if (rows.empty() && !diagnostics_->has_errors())
    fail(Code::MissingField, list.span, "this table is empty", "the first row names the columns");
  if (rows.empty()) return list;
  std::vector<ast::Name> header;
  for (const Reference& cell : rows.front()) {
    if (cell.value.size() > max_column_name_bytes)
      fail(Code::LimitExceeded, cell.span,
           fmt::format("the name of a column can be {} bytes long at most", max_column_name_bytes));
    header.push_back(as_key(cell.value, cell.span));
  }
  report_repeats(header, *diagnostics_);
  for (const std::vector<Reference>& row : std::span(rows).subspan(1)) {
    Expression& record = list.operands.emplace_back(Kind::Record, row.front().span);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto& [text, span] = row[column];
      if (text.empty()) continue;
      if (column >= header.size() || header[column].value.empty())
        fail(Code::InvalidValue, span, "this cell is in a column that has no name",
             "the first row names the columns");
      record.names.push_back(header[column]);
      // Spreadsheets write these in capitals.
      const bool is_boolean = text == "TRUE" || text == "FALSE";
      record.operands.push_back(is_boolean ? boolean(text == "TRUE", span) : guess_value(text, span));
    }
  }
  return list;
}

Expression DataTables::read_document(FileId file) {
  const std::vector<Value> documents = read_documents(*sources_, file, *diagnostics_);
  const Span start = sources_->span_at(file, 0, 0);
  return to_expression(documents.size() == 1 ? documents.front() : Value(documents), start, *diagnostics_);
}

}  // namespace kueuec::language
