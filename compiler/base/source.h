#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "compiler/base/ids.h"

namespace kueuec {

enum class FileId : std::uint32_t {};
enum class ExpansionId : std::uint32_t {};

/// A stretch of one source line. Lines and columns count from 1; columns and lengths are in bytes.
struct Span {
  FileId file = no_id<FileId>;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::uint32_t length = 0;
  /// How the text came to apply, if through a loop, a variable or a `use`. It is for messages, and no part of
  /// a span's identity.
  ExpansionId expansion = no_id<ExpansionId>;

  bool is_known() const { return is_set(file); }
  auto operator<=>(const Span& other) const {
    return std::tie(file, line, column, length) <=>
           std::tie(other.file, other.line, other.column, other.length);
  }
  bool operator==(const Span& other) const { return std::is_eq(*this <=> other); }
};

/// A place, and what there is to say about it.
struct Label {
  Span span;
  std::string text;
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
  bool has_file(std::string_view name) const { return std::ranges::contains(files_, name, &File::name); }
  const std::string& text(FileId file) const { return files_[file].text; }
  /// The line without its ending, if the file has that line.
  std::optional<std::string_view> line(FileId file, std::uint32_t number) const;
  /// The span of `length` bytes at a byte offset.
  Span span_at(FileId file, std::size_t offset, std::size_t length) const;
  /// `file:line`, or nothing for an unknown span.
  std::string location(Span span) const;

  /// Notes a place that makes other text apply. Its own span may be in an expansion too.
  ExpansionId add_expansion(Label site) { return expansions_.add(std::move(site)); }
  const Label& expansion(ExpansionId id) const { return expansions_[id]; }

 private:
  struct File {
    std::string name;
    std::string text;
    std::vector<std::uint32_t> line_starts;
  };

  Store<FileId, File> files_;
  Store<ExpansionId, Label> expansions_;
};

}  // namespace kueuec
