#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"

namespace kueuec {

/// The documents of a YAML file, as `kubectl` would read them: aliases and merge keys are expanded, plain
/// scalars are typed by YAML 1.1, and empty documents are left out. Stops at the first syntax error.
std::vector<Value> read_yaml(const Sources& sources, FileId file, Diagnostics& diagnostics,
                             ReadLimits limits = {});

/// The documents of the YAML text inside a string, with spans into the file that holds the string.
std::vector<Value> read_embedded_yaml(const Sources& sources, const Value& string, Diagnostics& diagnostics);

/// `read_json` for a file that is JSON or JSON Lines, and `read_yaml` for any other.
std::vector<Value> read_documents(const Sources& sources, FileId file, Diagnostics& diagnostics,
                                  ReadLimits limits = {});

/// A YAML stream. Every string is read back as that string, by YAML 1.1 and 1.2 alike.
std::string to_yaml(std::span<const Value> documents);

}  // namespace kueuec
