#include "runtime/controller/webhooks/webhooks.h"

#include <array>
#include <utility>

#include <llvm/ADT/StringRef.h>

#include "compiler/base/json.h"
#include "runtime/log/log.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;

/// The name by which the API server verifies a webhook.
std::string host_of(const Value& client_config) {
  if (const Value& service = client_config["service"]; !service.is_null())
    return fmt::format("{}.{}.svc", service["name"].text(), service["namespace"].text());
  const llvm::StringRef authority =
      llvm::StringRef(client_config["url"].text()).split("//").second.split('/').first;
  return (authority.starts_with('[') ? authority.drop_front().split(']') : authority.split(':')).first.str();
}

/// A definition's `conversion`, at the place where the admission webhooks are.
Value conversion_beside(Value client_config) {
  if (client_config["service"].is_null()) {
    const std::string url(client_config["url"].text());
    client_config.at("url") = url.substr(0, url.rfind('/')).append(conversion_path);
  } else {
    client_config.at("service").at("path") = conversion_path;
  }
  return Value::object({{"strategy", "Webhook"},
                        {"webhook", Value::object({{"clientConfig", std::move(client_config)},
                                                   {"conversionReviewVersions", Value::Array{"v1"}}})}});
}

}  // namespace

Webhooks::Webhooks(kube::Watches& watches, std::string namespace_name,
                   std::chrono::seconds certificate_lifetime)
    : watches_(&watches),
      namespace_name_(std::move(namespace_name)),
      lifetime_(certificate_lifetime),
      writer_(watches.client(), nullptr,
              [this](const kube::Resource&, const std::string&) { has_changed_ = true; }) {
  const auto note = [this](kube::Change, const Value&) { has_changed_ = true; };
  secret_ =
      &watches.add({api::secrets, namespace_name_, api::certificate_secret}, kube::Need::Required, note);
  for (const kube::Resource* kind : {&api::mutating_webhooks, &api::validating_webhooks})
    registrations_[kind] = &watches.add({*kind, "", api::own_name}, kube::Need::Required, note);
}

std::expected<void, std::string> Webhooks::listen(std::string_view address,
                                                  const AdmissionHandler& admission_handler) {
  // Nobody trusts this one. It only lets a port that is taken be found at once.
  const auto stand_in = kube::Certificate::self_signed(std::array{std::string(api::own_name)}, lifetime_);
  auto server = kube::HttpServer::listen(
      address, std::bind_front(&AdmissionHandler::answer, &admission_handler), &stand_in);
  if (!server) return std::unexpected(server.error());
  server_ = std::move(*server);
  return {};
}

void Webhooks::take_over_conversion() {
  for (const std::string_view name : api::converted_crds) {
    crds_[std::string(name)].cache =
        &watches_->add({api::crds.metadata_only(), "", name}, kube::Need::Required,
                       [this](kube::Change, const Value&) { has_changed_ = true; });
  }
}

kube::Clock::duration Webhooks::advance() {
  const bool is_rotation_due = certificates_ && certificates_->rotate_at <= kube::wall_time();
  if (std::exchange(has_changed_, false) || is_rotation_due) {
    const kube::Object registration = registrations_.at(&api::mutating_webhooks)->find(api::own_name);
    if (!registration || (*registration)["webhooks"].items().empty()) {
      if (!std::exchange(has_warned_, true))
        log::warning("the webhooks are not called: apply the configurations that `kueuec install` prints");
      return kube::until_woken;
    }
    const Value& client_config = (*registration)["webhooks"].items().front()["clientConfig"];
    follow_secret({host_of(client_config)});
    if (!certificates_) return kube::until_woken;
    const bool is_mutation_trusted = follow_registration(api::mutating_webhooks);
    const bool is_trusted = follow_registration(api::validating_webhooks) && is_mutation_trusted;
    are_trusted_ |= is_trusted;
    if (!is_mutation_trusted) return kube::until_woken;
    for (const auto& [name, crd] : crds_) follow_crd(name, conversion_beside(client_config));
  }
  return certificates_ && !is_rotation_due ? kube::time_until(certificates_->rotate_at) : kube::until_woken;
}

void Webhooks::follow_secret(const std::vector<std::string>& hosts) {
  const std::string key = kube::key_of(namespace_name_, api::certificate_secret);
  const kube::Object secret = secret_->find(key);
  std::optional<kube::CertificateSet> stored =
      secret ? kube::CertificateSet::read(*secret, hosts) : std::nullopt;
  if (stored && (!certificates_ || certificates_->current != stored->current))
    server_->set_certificate(stored->current);
  if (stored) certificates_ = stored;
  if ((stored && stored->rotate_at > kube::wall_time()) || writer_.is_busy_with(api::secrets, key)) return;

  Value renewed = secret ? *secret : kube::new_object(api::secrets, namespace_name_, api::certificate_secret);
  kube::CertificateSet::make(hosts, lifetime_, kube::wall_time(), stored).write(renewed);
  writer_.send({secret ? Write::Verb::Update : Write::Verb::Create, &api::secrets, std::move(renewed),
                stored ? "rotate the webhooks' certificates" : "make the webhooks' certificates"},
               *secret_);
}

/// Returns whether it has the bundle already.
bool Webhooks::follow_registration(const kube::Resource& kind) {
  kube::Cache& cache = *registrations_.at(&kind);
  const kube::Object registration = cache.find(api::own_name);
  if (!registration) return true;
  Value trusting = *registration;
  for (Value& webhook : trusting.at("webhooks").mutable_items())
    webhook.at("clientConfig").at("caBundle") = certificates_->bundle();
  if (trusting == *registration) return true;
  if (!writer_.is_busy_with(kind, std::string(api::own_name)))
    writer_.send({Write::Verb::Update, &kind, std::move(trusting), "give it the webhooks' certificates"},
                 cache);
  return false;
}

void Webhooks::follow_crd(const std::string& name, const Value& conversion) {
  Definition& known = crds_.at(name);
  const kube::Object crd = known.cache->find(name);
  if (!crd || known.is_being_read || writer_.is_busy_with(api::crds, name)) return;
  if (known.conversion == conversion && known.generation == (*crd)["metadata"]["generation"]) return;
  read_crd(name, conversion);
}

/// A whole definition is large, so it is read only when its generation or our own wish has changed.
void Webhooks::read_crd(const std::string& name, const Value& conversion) {
  crds_.at(name).is_being_read = true;
  watches_->client().get(api::crds, "", name, [this, name, conversion](kube::Reply reply) {
    Definition& known = crds_.at(name);
    if (!reply.ok()) {
      log::warning({api::crds.kind, name}, "cannot read it: {}", reply.message);
      watches_->client().loop().after(
          5s, [this, &known] { has_changed_ = std::exchange(known.is_being_read, false); });
      return;
    }
    known.is_being_read = false;
    Value& crd = reply.body;
    known.conversion = crd["spec"]["conversion"];
    known.generation = crd["metadata"]["generation"];
    if (known.conversion == conversion) return;

    // `kueuec uninstall` puts it back.
    if (kube::annotation_of(crd, api::former_conversion_annotation).empty())
      crd.at("metadata").at("annotations").at(api::former_conversion_annotation) = to_json(known.conversion);
    crd.at("spec").at("conversion") = conversion;
    writer_.send({Write::Verb::Update, &api::crds, std::move(crd), "have our webhook convert its objects"},
                 *known.cache);
  });
}

}  // namespace kueuec::controller
