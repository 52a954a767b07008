#include "runtime/kube/certificate_set.h"

#include <fmt/ranges.h>

#include "compiler/base/encodings.h"

namespace kueuec::kube {
namespace {

std::string joined(const std::vector<std::string>& hosts) { return fmt::to_string(fmt::join(hosts, ",")); }

}  // namespace

std::optional<CertificateSet> CertificateSet::read(const Value& secret,
                                                   const std::vector<std::string>& hosts) {
  const auto part = [&](std::string_view key) {
    return from_base64(secret["data"][key].text()).value_or("");
  };
  CertificateSet found{{part("tls.crt"), part("tls.key")},
                       {part("next.crt"), part("next.key")},
                       part("previous.crt"),
                       part("hosts"),
                       Instant::parse(part("rotate-at")).value_or(Instant())};
  if (found.hosts != joined(hosts) || !found.current.is_usable() || !found.next.is_usable())
    return std::nullopt;
  return found;
}

CertificateSet CertificateSet::make(const std::vector<std::string>& hosts, std::chrono::seconds lifetime,
                                    Instant now, const std::optional<CertificateSet>& earlier) {
  // Each waits for one period and serves for one, which leaves a third to spare.
  return {earlier ? earlier->next : Certificate::self_signed(hosts, lifetime),
          Certificate::self_signed(hosts, lifetime), earlier ? earlier->current.pem : "", joined(hosts),
          now.plus_seconds(lifetime.count() / 3)};
}

void CertificateSet::write(Value& secret) const {
  Value& data = secret.at("data");
  const auto put = [&](std::string_view key, std::string_view bytes) { data.at(key) = to_base64(bytes); };
  put("tls.crt", current.pem);
  put("tls.key", current.key);
  put("next.crt", next.pem);
  put("next.key", next.key);
  put("previous.crt", previous);
  data.at("ca.crt") = bundle();
  put("hosts", hosts);
  put("rotate-at", rotate_at.str());
}

std::string CertificateSet::bundle() const { return to_base64(current.pem + next.pem + previous); }

}  // namespace kueuec::kube
