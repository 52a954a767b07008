#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/write.h"
#include "runtime/controller/plan/observed_state.h"
#include "runtime/kube/watches.h"

namespace kueuec::controller {

/// Watches the objects by which Workloads ask for nodes, and the settings of the checks that do so.
class ProvisioningInformer {
 public:
  /// It is given the key of a Workload.
  using Changed = std::function<void(const std::string&)>;

  ProvisioningInformer(kube::Watches& watches, Changed changed);
  ProvisioningInformer(const ProvisioningInformer&) = delete;
  ProvisioningInformer& operator=(const ProvisioningInformer&) = delete;
  ~ProvisioningInformer() = default;

  kube::Cache& requests() const { return *requests_; }
  kube::Cache& templates() const { return *templates_; }

  /// Whether any ProvisioningRequestConfig has changed since the last call.
  bool take_change() { return std::exchange(have_configs_changed_, false); }
  std::optional<Write> describe_check(const Value& object, const AdmissionCheck& check,
                                      const Policy& policy) const;
  Provisioning of(const Value& workload, const Policy& policy) const;

 private:
  void on_request(kube::Change change, const Value& request);
  void on_template(const Value& pod_template) const;

  Changed changed_;
  bool have_configs_changed_ = false;
  kube::Cache* configs_;
  kube::Cache* requests_;
  kube::Cache* templates_;
  /// The keys of requests, by that of the Workload which controls them.
  std::map<std::string, std::set<std::string>> owned_;
};

}  // namespace kueuec::controller
