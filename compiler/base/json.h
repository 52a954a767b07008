#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"

namespace kueuec {

/// The values of a JSON or JSON Lines file, with their spans. Stops at the first syntax error.
std::vector<Value> read_json(const Sources& sources, FileId file, Diagnostics& diagnostics,
                             ReadLimits limits = {});

/// One JSON text that is not a user's file, such as a server's reply. Its values have no spans.
std::expected<Value, std::string> parse_json(std::string_view text);
/// The same without any `metadata.managedFields`, which are half of a Kubernetes object and mean nothing to
/// us.
std::expected<Value, std::string> parse_kubernetes_json(std::string_view text);

/// JSON on one line.
std::string to_json(const Value& value);
/// Adds one string, in its quotes, to JSON that is being written by other means.
void append_json_string(std::string_view text, std::string& out);
/// Indented JSON with a final newline.
std::string to_pretty_json(const Value& value);

}  // namespace kueuec
