#pragma once

// The verifier. docs/concepts/what-proved-means.md says what each verdict promises.

#include "verifier/base/options.h"
#include "verifier/base/report.h"

namespace kueuec::verifier {

Report verify(const Policy& policy, const Options& options);

}  // namespace kueuec::verifier
