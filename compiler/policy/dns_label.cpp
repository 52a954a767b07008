#include "compiler/policy/dns_label.h"

#include <llvm/ADT/StringExtras.h>

namespace kueuec {

std::string to_dns_label(std::string_view text, std::string_view fallback) {
  constexpr std::size_t longest = 63;
  std::string label;
  for (const char c : text) {
    if (llvm::isAlnum(c)) {
      label += llvm::toLower(c);
    } else if (!label.empty() && label.back() != '-') {
      label += '-';
    }
  }
  label = llvm::StringRef(label).take_front(longest).rtrim('-').str();
  return label.empty() ? std::string(fallback) : label;
}

}  // namespace kueuec
