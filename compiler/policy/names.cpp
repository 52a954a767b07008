#include "compiler/policy/names.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace kueuec {
namespace {

constexpr std::size_t max_label_length = 63;
constexpr std::size_t max_subdomain_length = 253;

bool is_lower_alphanumeric(char c) { return llvm::isLower(c) || llvm::isDigit(c); }

/// Letters and digits, with `punctuation` allowed between them.
bool is_word(std::string_view text, bool (*is_letter)(char), std::string_view punctuation) {
  return !text.empty() && is_letter(text.front()) && is_letter(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return is_letter(c) || punctuation.contains(c); });
}

bool is_subdomain(std::string_view text) {
  const auto is_part = [](llvm::StringRef part) { return is_word(part, is_lower_alphanumeric, "-"); };
  return text.size() <= max_subdomain_length && !text.ends_with('.') && !text.empty() &&
         llvm::all_of(llvm::split(text, '.'), is_part);
}

bool is_label_word(std::string_view text) {
  return text.size() <= max_label_length && is_word(text, llvm::isAlnum, "-_.");
}

std::string_view describe(NameRule rule) {
  switch (rule) {
    case NameRule::DnsLabel:
      return "use at most 63 lower-case letters, digits and `-`, with a letter or digit at each end";
    case NameRule::DnsSubdomain:
      return "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end";
    case NameRule::Qualified:
      return "use at most 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as "
             "`example.com/`";
    case NameRule::LabelValue:
      return "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
  }
  std::unreachable();
}

}  // namespace

bool follows(NameRule rule, std::string_view name) {
  switch (rule) {
    case NameRule::DnsLabel:
      return name.size() <= max_label_length && is_word(name, is_lower_alphanumeric, "-");
    case NameRule::DnsSubdomain: return is_subdomain(name);
    case NameRule::Qualified: {
      const std::size_t slash = name.find('/');
      if (slash == std::string_view::npos) return is_label_word(name);
      return is_subdomain(name.substr(0, slash)) && is_label_word(name.substr(slash + 1));
    }
    case NameRule::LabelValue: return name.empty() || is_label_word(name);
  }
  std::unreachable();
}

void check_name(NameRule rule, std::string_view name, std::string_view noun, Span span,
                Diagnostics& diagnostics) {
  if (follows(rule, name)) return;
  const std::string_view what = rule == NameRule::LabelValue ? "value" : "name";
  diagnostics.error(Code::InvalidName, span, fmt::format("`{}` is not a valid {} {}", name, noun, what))
      .with_help(std::string(describe(rule)));
}

}  // namespace kueuec
