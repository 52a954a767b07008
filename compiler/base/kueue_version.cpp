#include "compiler/base/kueue_version.h"

#include <fmt/format.h>
#include <llvm/Support/Regex.h>

namespace kueuec {

std::optional<KueueVersion> parse_kueue_version(std::string_view text) {
  llvm::SmallVector<llvm::StringRef, 3> parts;
  if (!llvm::Regex("^v?(0[.][0-9]+)([.][0-9]+)?$").match(text, &parts)) return std::nullopt;
  return parse_spelling<KueueVersion>(parts[1]);
}

std::string release_name(KueueVersion version) {
  return version == KueueVersion::V019 ? "Kueue v0.19.2" : fmt::format("Kueue {}", spell(version));
}

}  // namespace kueuec
