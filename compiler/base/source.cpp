#include "compiler/base/source.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

namespace kueuec {
namespace {

std::string to_utf8(std::string text) {
  const llvm::ArrayRef<char> bytes(text.data(), text.size());
  // Windows PowerShell writes UTF-16 when output is redirected to a file.
  if (std::string utf8; llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, utf8))
    return utf8;
  return text;
}

/// Joining files with `cat` leaves a byte order mark at the start of each.
std::string without_marks(std::string whole) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::string_view text = whole;
  if (!text.contains(mark)) return whole;
  std::string plain;
  for (std::size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark)) {
    plain += text.substr(0, at);
    if (!plain.empty() && plain.back() != '\n') plain += mark;
    text.remove_prefix(at + mark.size());
  }
  return plain.append(text);
}

}  // namespace

FileId Sources::add(std::string name, std::string text) {
  File file{std::move(name), without_marks(to_utf8(std::move(text))), {0}};
  for (auto end = file.text.find('\n'); end != std::string::npos; end = file.text.find('\n', end + 1)) {
    file.line_starts.push_back(static_cast<std::uint32_t>(end + 1));
  }
  return files_.add(std::move(file));
}

std::optional<std::string_view> Sources::line(FileId file, std::uint32_t number) const {
  const File& source = files_[file];
  if (source.text.empty() || number == 0 || number > source.line_starts.size()) return std::nullopt;
  std::string_view text = std::string_view(source.text).substr(source.line_starts[number - 1]);
  if (number < source.line_starts.size())
    text = text.substr(0, source.line_starts[number] - source.line_starts[number - 1] - 1);
  if (text.ends_with('\r')) text.remove_suffix(1);
  return text;
}

Span Sources::span_at(FileId file, std::size_t offset, std::size_t length) const {
  const std::vector<std::uint32_t>& starts = files_[file].line_starts;
  const auto next_line = std::ranges::upper_bound(starts, offset);
  return {file, static_cast<std::uint32_t>(next_line - starts.begin()),
          static_cast<std::uint32_t>(offset - *std::prev(next_line) + 1), static_cast<std::uint32_t>(length)};
}

std::string Sources::location(Span span) const {
  return span.is_known() ? fmt::format("{}:{}", name(span.file), span.line) : "";
}

}  // namespace kueuec
