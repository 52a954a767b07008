#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/ids.h"

namespace kueuec {

enum class FileId : std::uint32_t {};

/// A stretch of one source line. Lines and columns count from 1; columns and lengths are in bytes.
struct Span {
  FileId file = no_id<FileId>;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t length = 0;

  bool is_known() const { return is_set(file); }
  auto operator<=>(const Span&) const = default;
};

template <class T>
struct Spanned {
  T value{};
  Span span;
};

/// A name, and where it was written.
using Reference = Spanned<std::string>;

/// The files of one run. A file that is known only from a compiled table's source map has no text.
class Sources {
 public:
  /// Takes `text` as UTF-8, or as UTF-16 if its byte order mark says so, and drops the mark.
  FileId add(std::string name, std::string text);

  const std::string& name(FileId file) const { return files_[file].name; }
  const std::string& text(FileId file) const { return files_[file].text; }
  /// The line without its ending, if the file has that line.
  std::optional<std::string_view> line(FileId file, std::uint32_t number) const;
  /// The span of `length` bytes at a byte offset.
  Span span_at(FileId file, std::size_t offset, std::size_t length) const;
  /// `file:line`, or nothing for an unknown span.
  std::string location(Span span) const;

 private:
  struct File {
    std::string name;
    std::string text;
    std::vector<std::uint32_t> line_starts;
  };

  Store<FileId, File> files_;
};

}  // namespace kueuec
