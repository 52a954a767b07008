#pragma once

#include "compiler/driver/cluster_inputs.h"

namespace kueuec::lsp {

/// Speaks the Language Server Protocol on standard input and output. Returns whether the editor said goodbye.
/// Without any `paths`, each document is read with its cluster in the project file, or else with its folder.
bool serve(ClusterInputs given);

}  // namespace kueuec::lsp
