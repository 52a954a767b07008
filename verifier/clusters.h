#pragma once

#include <string>
#include <vector>

#include "verifier/base/report.h"

namespace kueuec::verifier {

struct ClusterReport {
  std::string cluster;
  Report report;
};

/// A note or an assumption that only some clusters have says which.
Report merge(std::vector<ClusterReport> reports);

}  // namespace kueuec::verifier
