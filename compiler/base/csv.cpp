#include "compiler/base/csv.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/text.h"

namespace kueuec {
namespace {

class CsvReader {
 public:
  CsvReader(const Sources& sources, FileId file, Diagnostics& diagnostics, std::size_t max_cells)
      : sources_(sources),
        file_(file),
        diagnostics_(diagnostics),
        text_(sources.text(file)),
        max_cells_(max_cells) {}

  std::vector<std::vector<Reference>> run() && {
    if (const std::size_t bad = find_invalid_utf8(text_); bad != std::string_view::npos) {
      fail(bad, "this file is not valid UTF-8").with_help("save it as `CSV UTF-8`");
      return {};
    }
    choose_separator();
    std::vector<std::vector<Reference>> rows;
    while (at_ < text_.size() && !has_failed_) {
      std::vector<Reference> row = read_row();
      if (!std::ranges::all_of(row, &std::string::empty, &Reference::value)) rows.push_back(std::move(row));
    }
    if (has_failed_) rows.clear();
    drop_titles(rows);
    return rows;
  }

 private:
  Diagnostic& fail(std::size_t at, std::string message, Code code = Code::Syntax) {
    has_failed_ = true;
    return diagnostics_.error(code, sources_.span_at(file_, at, 1), std::move(message));
  }

  /// The first that a line has outside quotes and the next line has too, unless a line such as `sep=;` says
  /// which. A title can have none, or another.
  void choose_separator() {
    constexpr std::string_view hint = "sep=";
    if (text_.starts_with(hint) && text_.find_first_of("\r\n") == hint.size() + 1) {
      separator_ = text_[hint.size()];
      at_ = hint.size() + 1;
      return;
    }
    constexpr std::size_t max_lines = 10;
    std::vector<std::string> separators_by_line(1);
    bool is_quoted = false;
    for (const char c : text_) {
      if (c == '"') is_quoted = !is_quoted;
      if (is_quoted || !std::string_view(",;\t\r\n").contains(c)) continue;
      if (c != '\r' && c != '\n') {
        separators_by_line.back() += c;
      } else if (!separators_by_line.back().empty()) {
        separators_by_line.emplace_back();
      }
      if (separators_by_line.size() > max_lines) break;
    }
    const auto header = std::ranges::adjacent_find(
        separators_by_line,
        [](const std::string& line, const std::string& next) { return next.contains(line.front()); });
    const std::string& line = header == separators_by_line.end() ? separators_by_line.front() : *header;
    if (!line.empty()) separator_ = line.front();
  }

  /// Rows with one cell above a header that has several.
  static void drop_titles(std::vector<std::vector<Reference>>& rows) {
    const auto filled = [](const std::vector<Reference>& row) {
      return std::ranges::count_if(row, [](const Reference& cell) { return !cell.value.empty(); });
    };
    const auto header = std::ranges::find_if(rows, [&](const auto& row) { return filled(row) > 1; });
    if (constexpr std::ptrdiff_t max_titles = 5; header != rows.end() && header - rows.begin() <= max_titles)
      rows.erase(rows.begin(), header);
  }

  /// Where semicolons separate cells, a point often separates thousands.
  void refuse_ambiguous_number(const Reference& cell, std::size_t at) {
    const auto [whole, rest] = llvm::StringRef(cell.value).split('.');
    if (separator_ != ';' || rest.size() != 3 || whole.empty() || whole.size() > 3 ||
        whole.starts_with('0') || !std::ranges::all_of(whole, llvm::isDigit) ||
        !std::ranges::all_of(rest, llvm::isDigit))
      return;
    fail(at,
         fmt::format("`{}` can mean {}{} or a number near {}", cell.value, whole.str(), rest.str(),
                     whole.str()),
         Code::InvalidValue)
        .with_help("write it without a separator for thousands, or with another number of decimals");
  }

  bool is_at_cell_end() const {
    return at_ >= text_.size() || text_[at_] == separator_ || text_[at_] == '\r' || text_[at_] == '\n';
  }

  void skip_spaces() {
    while (!is_at_cell_end() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
  }

  std::vector<Reference> read_row() {
    std::vector<Reference> row;
    for (bool has_more = true; has_more && !has_failed_; ++at_) {
      if (++cells_ > max_cells_)
        fail(at_, fmt::format("a table can have {} cells at most", max_cells_), Code::LimitExceeded);
      const std::size_t begin = at_;
      refuse_ambiguous_number(row.emplace_back(read_cell()), begin);
      has_more = at_ < text_.size() && text_[at_] == separator_;
    }
    return row;
  }

  Reference read_cell() {
    skip_spaces();
    const std::size_t begin = at_;
    const bool is_quoted = text_.substr(at_).starts_with('"');
    std::string content = is_quoted ? read_quoted() : "";
    while (!is_at_cell_end()) ++at_;
    const llvm::StringRef written = llvm::StringRef(text_).slice(begin, at_).rtrim(" \t");
    return {is_quoted ? std::move(content) : written.str(),
            sources_.span_at(file_, begin, std::min(written.size(), written.find_first_of("\r\n")))};
  }

  std::string read_quoted() {
    const std::size_t opening = at_;
    std::string content;
    // Two quotes in a row stand for one.
    for (; text_.substr(at_).starts_with('"'); content += '"') {
      const std::size_t closing = text_.find('"', at_ + 1);
      if (closing == std::string_view::npos) {
        fail(opening, "this quote is never closed");
        return "";
      }
      content += text_.substr(at_ + 1, closing - at_ - 1);
      at_ = closing + 1;
    }
    content.pop_back();
    skip_spaces();
    if (!is_at_cell_end()) fail(at_, "a cell goes on after its closing quote");
    return content;
  }

  const Sources& sources_;
  FileId file_;
  Diagnostics& diagnostics_;
  std::string_view text_;
  std::size_t max_cells_;
  std::size_t at_ = 0;
  std::size_t cells_ = 0;
  char separator_ = ',';
  bool has_failed_ = false;
};

}  // namespace

std::vector<std::vector<Reference>> read_csv(const Sources& sources, FileId file, Diagnostics& diagnostics,
                                             std::size_t max_cells) {
  return CsvReader(sources, file, diagnostics, max_cells).run();
}

}  // namespace kueuec
