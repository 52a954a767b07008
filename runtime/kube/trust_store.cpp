#include "runtime/kube/trust_store.h"

#include <cstdlib>

#include <unistd.h>

namespace kueuec::kube {

TrustStore system_trust_store() {
  const char* file = std::getenv("SSL_CERT_FILE");
  const char* folder = std::getenv("SSL_CERT_DIR");
  TrustStore store{file ? file : "", folder ? folder : ""};
  // Debian, Fedora, openSUSE and Alpine.
  for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (store.file.empty() && access(usual, R_OK) == 0) store.file = usual;
  }
  return store;
}

}  // namespace kueuec::kube
