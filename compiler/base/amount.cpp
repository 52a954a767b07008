#include "compiler/base/amount.h"

#include <fmt/format.h>

namespace kueuec {

std::string to_string(Int128 number) { return fmt::format("{}", number); }

}  // namespace kueuec
