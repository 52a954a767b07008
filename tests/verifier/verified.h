#pragma once

#include <string>
#include <string_view>

#include "verifier/verifier.h"

namespace kueuec::testing {

/// A policy, and what the verifier says of it. Every violation's trace has been replayed from its JSON.
class Verified {
 public:
  Verified(std::string_view source, std::string_view yaml = "", verifier::Options options = {},
           std::optional<KueueVersion> version = {});

  const Policy& policy() const { return policy_; }
  const verifier::Report& report() const { return report_; }
  /// Null if there is none.
  const verifier::Result* find(Check check, std::string_view subject) const;
  /// Fails the running test if there is none.
  const verifier::Result& result(Check check, std::string_view subject) const;
  /// The verdict and, unless it is proved, the level: "violated warning".
  std::string answer(Check check, std::string_view subject) const;

 private:
  Sources sources_;
  Policy policy_;
  verifier::Report report_;
};

}  // namespace kueuec::testing
