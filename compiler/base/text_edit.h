#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "compiler/base/source.h"

namespace kueuec {

/// Replaces the bytes of a file from `begin` up to `end`. If those are equal, it inserts.
struct TextEdit {
  FileId file = no_id<FileId>;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string text;

  auto operator<=>(const TextEdit&) const = default;
};

/// `text`, which starts at `origin` in its file, after edits that are in order and do not overlap.
std::string apply_edits(std::string_view text, std::span<const TextEdit> edits, std::size_t origin = 0);

/// Where a span starts. Its file must have text.
std::size_t offset_of(const Sources& sources, Span span);

/// The line that holds an offset starts here, and ends here, before its `\n` or `\r\n`.
std::size_t line_start(std::string_view text, std::size_t offset);
std::size_t line_end(std::string_view text, std::size_t offset);

}  // namespace kueuec
