#pragma once

#include <chrono>
#include <string>

namespace kueuec::kube {

struct LeaseTerms {
  std::string namespace_name;
  std::string name;
  /// How long a rival waits for a holder that has gone silent.
  std::chrono::seconds duration{15};
  /// How long a holder that cannot renew goes on acting.
  std::chrono::milliseconds renew_deadline{10'000};
  std::chrono::milliseconds retry_period{2'000};
};

}  // namespace kueuec::kube
