#pragma once

#include <string>

namespace kueuec::kube {

/// Certificate authorities. Either part may be empty.
struct TrustStore {
  std::string file;
  std::string folder;
};

/// `$SSL_CERT_FILE` and `$SSL_CERT_DIR`, or else the file that this Linux distribution keeps.
TrustStore system_trust_store();

}  // namespace kueuec::kube
