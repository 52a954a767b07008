#pragma once

// The webhooks' certificates, as a Secret holds them.
//
// Each is its own authority, and three are trusted at once: the one in use, the next, and the last. So the
// API server knows a certificate for a whole period before any replica serves it, and for one after.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/time.h"
#include "compiler/base/value.h"
#include "runtime/kube/certificate.h"

namespace kueuec::kube {

struct CertificateSet {
  Certificate current;
  Certificate next;
  std::string previous;
  /// What they are for, with commas between.
  std::string hosts;
  Instant rotate_at;

  /// Nothing if the Secret does not hold a usable set for these hosts.
  static std::optional<CertificateSet> read(const Value& secret, const std::vector<std::string>& hosts);
  /// A whole new set, or with `earlier`, the one that follows it.
  static CertificateSet make(const std::vector<std::string>& hosts, std::chrono::seconds lifetime,
                             Instant now, const std::optional<CertificateSet>& earlier);

  /// `ca.crt` gets the bundle, for Prometheus.
  void write(Value& secret) const;
  /// For a `caBundle`, in base64.
  std::string bundle() const;
};

}  // namespace kueuec::kube
