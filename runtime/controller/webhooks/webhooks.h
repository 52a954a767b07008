#pragma once

#include <chrono>
#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "runtime/controller/webhooks/admission_handler.h"
#include "runtime/controller/writer/retrying_writer.h"
#include "runtime/kube/certificate_set.h"
#include "runtime/kube/watches.h"

namespace kueuec::controller {

/// Serves the webhooks, and sees to it that the API server trusts them.
///
/// The configurations that `kueuec install` prints say where the API server calls, and so what the
/// certificates must be for. Every replica serves, and any may make or rotate the certificates that they
/// share.
class Webhooks {
 public:
  Webhooks(kube::Watches& watches, std::string namespace_name, std::chrono::seconds certificate_lifetime);
  Webhooks(const Webhooks&) = delete;
  Webhooks& operator=(const Webhooks&) = delete;
  ~Webhooks() = default;

  std::expected<void, std::string> listen(std::string_view address,
                                          const AdmissionHandler& admission_handler);
  /// Conversion has room for one webhook, so it is taken from Kueue only together with the lead.
  void take_over_conversion();

  /// The watches must be filled. Returns how long it will have nothing to do, unless the cluster changes.
  kube::Clock::duration advance();
  /// Whether the API server has been given the certificate that we serve.
  bool are_trusted() const { return are_trusted_; }

 private:
  void follow_secret(const std::vector<std::string>& hosts);
  bool follow_registration(const kube::Resource& kind);
  void follow_crd(const std::string& name, const Value& conversion);
  void read_crd(const std::string& name, const Value& conversion);

  kube::Watches* watches_;
  std::string namespace_name_;
  std::chrono::seconds lifetime_;
  RetryingWriter writer_;
  kube::Cache* secret_;
  std::map<const kube::Resource*, kube::Cache*> registrations_;

  struct Definition {
    kube::Cache* cache = nullptr;
    /// What it was last seen to convert with, and at which generation.
    Value conversion;
    Value generation;
    bool is_being_read = false;
  };
  std::map<std::string, Definition, std::less<>> crds_;

  std::unique_ptr<kube::HttpServer> server_;
  std::optional<kube::CertificateSet> certificates_;
  bool has_changed_ = true;
  bool are_trusted_ = false;
  bool has_warned_ = false;
};

}  // namespace kueuec::controller
