#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace kueuec::testing {

/// Checks a file that holds an input and, in the `#>` comments at its end, the output expected for it.
///
/// `produce` gets the text before those comments. With `KUEUEC_UPDATE_GOLDEN=1` the comments are rewritten.
void check_golden(const std::filesystem::path& file,
                  const std::function<std::string(const std::string& input)>& produce);

}  // namespace kueuec::testing
