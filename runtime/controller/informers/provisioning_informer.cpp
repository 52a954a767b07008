#include "runtime/controller/informers/provisioning_informer.h"

#include "compiler/base/owners.h"
#include "runtime/controller/plan/admission_checks.h"
#include "runtime/kube/clock.h"

namespace kueuec::controller {
namespace {

/// Empty if no Workload controls it.
std::string workload_above(const Value& object) {
  const Value& owner = controller_of(object);
  return owner["kind"].text() == api::workloads.kind
             ? kube::key_of(kube::namespace_of(object), owner["name"].text())
             : "";
}

}  // namespace

ProvisioningInformer::ProvisioningInformer(kube::Watches& watches, Changed changed)
    : changed_(std::move(changed)),
      configs_(&watches.add(api::provisioning_configs, kube::Need::Optional,
                            [this](kube::Change, const Value&) { have_configs_changed_ = true; })),
      requests_(&watches.add(api::provisioning_requests, kube::Need::Optional,
                             std::bind_front(&ProvisioningInformer::on_request, this))),
      templates_(&watches.add(api::pod_templates, kube::Need::Required,
                              [this](kube::Change, const Value& object) { on_template(object); })) {}

void ProvisioningInformer::on_request(kube::Change change, const Value& request) {
  const std::string workload = workload_above(request);
  if (workload.empty()) return;
  std::set<std::string>& keys = owned_[workload];
  keys.insert(kube::key_of(request));
  if (change == kube::Change::Removed) keys.erase(kube::key_of(request));
  if (keys.empty()) owned_.erase(workload);
  changed_(workload);
}

void ProvisioningInformer::on_template(const Value& pod_template) const {
  if (const std::string workload = workload_above(pod_template); !workload.empty()) changed_(workload);
}

std::optional<Write> ProvisioningInformer::describe_check(const Value& object, const AdmissionCheck& check,
                                                          const Policy& policy) const {
  const std::expected<Value, std::string> config = settings_of(check, *configs_, policy);
  return config ? show_activity(api::checks, object, true, "Active", "It asks for nodes", kube::wall_time())
                : show_activity(api::checks, object, false, "BadParametersRef", config.error(),
                                kube::wall_time());
}

Provisioning ProvisioningInformer::of(const Value& workload, const Policy& policy) const {
  Provisioning provisioning;
  for (const Value& listed : workload["status"]["admissionChecks"].items()) {
    const AdmissionCheck* check = find_named(policy.checks, listed["name"].text());
    if (check == nullptr || check->controller != provisioning_controller) continue;
    if (std::expected<Value, std::string> config = settings_of(*check, *configs_, policy))
      provisioning.configs.emplace(check->meta.name, std::move(*config));
  }
  if (const auto owned = owned_.find(kube::key_of(workload)); owned != owned_.end()) {
    for (const std::string& key : owned->second) {
      if (kube::Object request = requests_->find(key)) provisioning.requests.push_back(std::move(request));
    }
  }
  provisioning.find_template = [this,
                                space = std::string(kube::namespace_of(workload))](const std::string& name) {
    return templates_->find(kube::key_of(space, name));
  };
  return provisioning;
}

}  // namespace kueuec::controller
