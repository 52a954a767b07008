#pragma once

// Telling a misspelling of something that is read from something that is none of our business.

#include <initializer_list>
#include <string_view>

#include "compiler/base/field.h"

namespace kueuec {

/// Whether `typed` is `word`, give or take its case and a letter or two.
bool resembles(std::string_view typed, std::string_view word);

/// For a map whose other fields are not known: reports one that resembles a missing one of `keys`.
void refuse_misspellings(const Field& field, std::initializer_list<std::string_view> keys);

}  // namespace kueuec
