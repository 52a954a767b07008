#pragma once

#include <string>

#include "compiler/table/table.h"

namespace kueuec {

/// The table for a reviewer to read and diff. It has no ids and no source lines, so it changes only where
/// decisions do.
std::string to_text(const Table& table);

}  // namespace kueuec
