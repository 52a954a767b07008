#include "compiler/base/text.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/ConvertUTF.h>

namespace kueuec {

std::size_t find_invalid_utf8(std::string_view text) {
  const auto* begin = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* cursor = begin;
  if (llvm::isLegalUTF8String(&cursor, begin + text.size()) != 0) return std::string_view::npos;
  return static_cast<std::size_t>(cursor - begin);
}

std::size_t escape_unicode_control(std::string_view text, std::string& out) {
  const auto* begin = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* end = begin;
  llvm::UTF32 code = 0;
  if (text.empty() || *begin < 0x80 ||
      llvm::convertUTF8Sequence(&end, begin + text.size(), &code, llvm::strictConversion) !=
          llvm::conversionOK)
    return 0;
  const bool is_control = code <= 0x9F || code == 0x61C || code == 0x200E || code == 0x200F ||
                          (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  if (!is_control) return 0;
  out += fmt::format("\\u{:04x}", code);
  return static_cast<std::size_t>(end - begin);
}

std::string printable(std::string_view text) {
  std::string shown;
  std::size_t invalid = find_invalid_utf8(text);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '\t') {
      shown += "    ";
    } else if (byte < 0x20 || byte == 0x7F || i == invalid) {
      shown += fmt::format("\\x{:02x}", byte);
    } else if (const std::size_t length = escape_unicode_control(text.substr(i), shown); length > 0) {
      i += length - 1;
    } else {
      shown += text[i];
    }
    if (i == invalid) {
      const std::size_t next = find_invalid_utf8(text.substr(i + 1));
      invalid = next == std::string_view::npos ? next : i + 1 + next;
    }
  }
  return shown;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> candidates) {
  const auto tolerance = static_cast<unsigned>(std::clamp<std::size_t>(typed.size() / 3, 1, 4));
  unsigned best_distance = tolerance + 1;
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    const unsigned distance = llvm::StringRef(typed).edit_distance_insensitive(candidate, true, tolerance);
    if (distance < best_distance && distance < typed.size() && candidate != typed) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best.empty() ? "" : fmt::format("did you mean `{}`?", best);
}

std::string join_words(std::span<const std::string> items, std::string_view conjunction, std::size_t limit) {
  const std::size_t listed = items.size() > limit ? limit - 1 : items.size();
  std::string text;
  for (std::size_t i = 0; i < listed; ++i) {
    if (i > 0) text += i + 1 == items.size() ? fmt::format(" {} ", conjunction) : ", ";
    text += items[i];
  }
  if (listed < items.size()) text += fmt::format(" {} {} more", conjunction, items.size() - listed);
  return text;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string in_quotes(std::string_view text) {
  std::string literal = "\"";
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\\' || text.substr(at).starts_with("${")) {
      literal += {'\\', c};
    } else if (c == '\n' || c == '\t') {
      literal += c == '\n' ? "\\n" : "\\t";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') {
      literal += fmt::format("\\x{:02x}", c);
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string ticked(std::string_view name) { return fmt::format("`{}`", name); }

std::string shortened(std::string_view message, std::size_t max_bytes) {
  constexpr std::string_view mark = " ...";
  if (message.size() <= max_bytes) return std::string(message);
  const std::string_view head = message.substr(0, max_bytes - mark.size());
  return std::string(head.substr(0, find_invalid_utf8(head))).append(mark);
}

}  // namespace kueuec
