#include "compiler/base/text_edit.h"

#include <algorithm>

namespace kueuec {

std::string apply_edits(std::string_view text, std::span<const TextEdit> edits, std::size_t origin) {
  std::string edited;
  std::size_t done = 0;
  for (const TextEdit& edit : edits) {
    assert(origin + done <= edit.begin && edit.end - origin <= text.size());
    edited.append(text.substr(done, edit.begin - origin - done)).append(edit.text);
    done = edit.end - origin;
  }
  return edited.append(text.substr(done));
}

std::size_t offset_of(const Sources& sources, Span span) {
  const char* line = sources.line(span.file, span.line).value().data();
  return static_cast<std::size_t>(line - sources.text(span.file).data()) + span.column - 1;
}

std::size_t line_start(std::string_view text, std::size_t offset) {
  return text.substr(0, offset).rfind('\n') + 1;
}

std::size_t line_end(std::string_view text, std::size_t offset) {
  const std::size_t end = std::min(text.find('\n', offset), text.size());
  return end > offset && text[end - 1] == '\r' ? end - 1 : end;
}

}  // namespace kueuec
