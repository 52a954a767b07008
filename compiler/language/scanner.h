#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/language/syntax_errors.h"

namespace kueuec::language {

using Tokens = std::vector<std::unique_ptr<antlr4::Token>>;

/// Calls `take` with the tokens for the parser, which last as long as that call. It does not if the brackets
/// do not balance or a limit is exceeded.
void scan(const TokenText& text, Diagnostics& diagnostics, llvm::function_ref<void(Tokens)> take);

/// Every token as it is written, with comments and line ends.
std::vector<std::string_view> split_into_tokens(std::string_view text);

}  // namespace kueuec::language
