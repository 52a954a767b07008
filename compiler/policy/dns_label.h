#pragma once

#include <string>
#include <string_view>

namespace kueuec {

/// The nearest name that Kubernetes takes for any object: in lower case, with one `-` for each run of other
/// characters, and at most 63 long. `fallback` if nothing is left.
std::string to_dns_label(std::string_view text, std::string_view fallback = "");

}  // namespace kueuec
