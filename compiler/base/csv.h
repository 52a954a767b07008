#pragma once

#include <vector>

#include "compiler/base/diagnostic.h"

namespace kueuec {

/// The rows of a file as a spreadsheet saves it: with commas, semicolons or tabs, any line ends, and cells in
/// quotes. Spaces around a cell, rows that are blank and titles above the header are left out.
std::vector<std::vector<Reference>> read_csv(const Sources& sources, FileId file, Diagnostics& diagnostics,
                                             std::size_t max_cells = 1'000'000);

}  // namespace kueuec
