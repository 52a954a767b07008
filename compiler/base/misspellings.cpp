#include "compiler/base/misspellings.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

namespace kueuec {
namespace {

bool swaps_two_neighbours(std::string typed, std::string_view word) {
  const auto differing = std::ranges::mismatch(typed, word).in1;
  if (typed.end() - differing < 2) return false;
  std::iter_swap(differing, differing + 1);
  return typed == word;
}

}  // namespace

bool resembles(std::string_view typed, std::string_view word) {
  const unsigned tolerance = word.size() > 5 ? 2 : 1;
  if (std::max(typed.size(), word.size()) - std::min(typed.size(), word.size()) > tolerance) return false;
  return llvm::StringRef(typed).edit_distance_insensitive(word, true, tolerance) <= tolerance ||
         swaps_two_neighbours(std::string(typed), word);
}

void refuse_misspellings(const Field& field, std::initializer_list<std::string_view> keys) {
  for (const Field& entry : field.entries()) {
    if (std::ranges::contains(keys, entry.name())) continue;
    const auto* meant = std::ranges::find_if(
        keys, [&](std::string_view key) { return !field[key] && resembles(entry.name(), key); });
    if (meant == keys.end()) continue;
    field.diagnostics()
        .error(Code::UnknownField, entry.key_span(),
               fmt::format("`{}` has no field `{}`", field.name(), entry.name()))
        .with_help(fmt::format("did you mean `{}`?", *meant));
  }
}

}  // namespace kueuec
