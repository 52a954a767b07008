#include "runtime/controller/plan/provisioning.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA1.h>

#include "compiler/base/owners.h"
#include "compiler/jobs/pod_group.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/api/workload_status.h"
#include "runtime/controller/plan/check_answer.h"
#include "runtime/controller/plan/deadlines.h"

namespace kueuec::controller {
namespace {

using Next = std::optional<Write>;

/// As Kueue does it, so that either finds the other's objects.
std::string within_limit(std::string name) {
  constexpr std::size_t longest = 247;
  if (name.size() <= longest) return name;
  const std::string hash =
      llvm::toHex(llvm::SHA1::hash(llvm::arrayRefFromStringRef(name)), /*LowerCase=*/true);
  return fmt::format("{}-{}", name.substr(0, longest), hash.substr(0, 5));
}

std::string request_name(const ObservedState& observed, const Value& check) {
  return within_limit(
      fmt::format("{}-{}-{}", observed.name, check["name"].text(), bounded_count(check["retryCount"]) + 1));
}

kube::Object named(const std::vector<kube::Object>& objects, std::string_view name) {
  const auto found =
      std::ranges::find(objects, name, [](const kube::Object& object) { return kube::name_of(*object); });
  return found == objects.end() ? nullptr : *found;
}

Value new_part_of(const Value& owner, const kube::Resource& kind, std::string_view name) {
  Value object = kube::new_object(kind, kube::namespace_of(owner), name);
  object.at("metadata").at("labels").at(api::managed_key) = "true";
  object.at("metadata").at("ownerReferences") = Value::Array{kube::controller_reference(owner)};
  return object;
}

Write withdraw(const Value& request) {
  return {Write::Verb::Delete, &api::provisioning_requests, request,
          fmt::format("delete the ProvisioningRequest {}", kube::name_of(request))};
}

/// The autoscaler goes by requests, and nothing fills those in for a template.
void request_limits(Value& pod_spec) {
  for (const std::string_view key : {"containers", "initContainers"}) {
    if (pod_spec[key].is_null()) continue;
    for (Value& container : pod_spec.at(key).mutable_items()) {
      const Value limits = container["resources"]["limits"];
      for (const Member& limit : limits.members()) {
        if (Value& request = container.at("resources").at("requests").at(limit.key); request.is_null())
          request = limit.value;
      }
    }
  }
}

/// One check of one Workload.
class Provisioner {
 public:
  Provisioner(const ObservedState& observed, const Value& check, const Value& config, const Policy& policy)
      : observed_(&observed),
        check_(&check),
        config_(&config),
        policy_(&policy),
        name_(request_name(observed, check)) {
    for (const PodSetAssignment& assignment : observed.object.admission->pod_sets) {
      if (assignment.count > 0 && needs_nodes(assignment)) add(assignment);
    }
  }

  Next next_write(const std::string& refusal) const {
    if (lots_.empty())
      return is(CheckState::Pending) ? answer({CheckState::Ready, "It needs no nodes that the check brings"})
                                     : Next();
    const kube::Object request = named(observed_->provisioning.requests, name_);
    if (!request) {
      if (!is(CheckState::Pending)) return {};
      if (!refusal.empty()) return answer({CheckState::Rejected, refusal});
      Next write = ask();
      if (write && write->verb == Write::Verb::Create) write->purpose = Write::Purpose::Start;
      return write;
    }
    // It is from an earlier reservation, and has the name that the next one needs.
    if (is(CheckState::Pending) && kube::is_being_deleted(*request)) return {};
    if (is(CheckState::Pending) && !follows_config(*request)) return withdraw(*request);
    return report(*request).or_else([&] { return hand_templates_to(*request); });
  }

 private:
  /// Pod sets that are asked for as one.
  struct Lot {
    std::vector<const PodSetAssignment*> pod_sets;
    std::int64_t count = 0;
  };

  const Value& workload() const { return *observed_->workload; }
  const Value& config() const { return *config_; }
  bool is(CheckState state) const { return (*check_)["state"].text() == spell(state); }
  const Value& template_of(const PodSetAssignment& pod_set) const {
    return entry_named(workload()["spec"]["podSets"], pod_set.name)["template"];
  }
  std::string template_name(const Lot& lot) const {
    return within_limit(fmt::format("ppt-{}-{}", name_, lot.pod_sets.front()->name));
  }

  bool needs_nodes(const PodSetAssignment& pod_set) const {
    const std::span<const Value> managed = config()["managedResources"].items();
    static const Path resources = Path::parse("spec.*.*.resources.*").value();
    return managed.empty() ||
           std::ranges::any_of(resources.all_in(template_of(pod_set)), [&](const Value* amounts) {
             return std::ranges::any_of(
                 managed, [&](const Value& name) { return !(*amounts)[name.text()].is_null(); });
           });
  }

  bool go_together(const PodSetAssignment& a, const PodSetAssignment& b) const {
    const std::string_view policy = config()["podSetMergePolicy"].text();
    if (policy.empty() || a.flavors != b.flavors) return false;
    if (policy == "IdenticalPodTemplates") return template_of(a) == template_of(b);
    const auto shape = [&](const PodSetAssignment& pod_set) {
      Value spec = template_of(pod_set)["spec"];
      request_limits(spec);
      return shape_of(spec);
    };
    return shape(a) == shape(b);
  }

  void add(const PodSetAssignment& pod_set) {
    auto lot = std::ranges::find_if(
        lots_, [&](const Lot& each) { return go_together(*each.pod_sets.front(), pod_set); });
    if (lot == lots_.end()) lot = lots_.emplace(lot);
    lot->pod_sets.push_back(&pod_set);
    lot->count += pod_set.count;
  }

  Value parameters() const {
    Value parameters = config()["parameters"];
    for (const Member& annotation : workload()["metadata"]["annotations"].members()) {
      if (annotation.key.starts_with(api::provisioning_prefix))
        parameters.at(annotation.key.substr(api::provisioning_prefix.size())) = annotation.value;
    }
    return parameters;
  }

  bool follows_config(const Value& request) const {
    const Value wanted = parameters();
    return request["spec"]["provisioningClassName"] == config()["provisioningClassName"] &&
           std::ranges::all_of(wanted.members(), [&](const Member& parameter) {
             return request["spec"]["parameters"][parameter.key] == parameter.value;
           });
  }

  /// Its Workload owns it until the request exists.
  Next make_template(const Lot& lot) const {
    const PodSetAssignment& pod_set = *lot.pod_sets.front();
    const Admission& admission = *observed_->object.admission;
    if (const std::string_view flavor = missing_flavor(admission, *policy_); !flavor.empty())
      return answer({CheckState::Pending, fmt::format("Its flavor `{}` does not exist", flavor)});
    std::expected<Value, std::string> injected = inject_flavors(template_of(pod_set), pod_set, *policy_);
    if (!injected) return answer({CheckState::Rejected, injected.error()});
    request_limits(injected->at("spec"));
    Value object = new_part_of(workload(), api::pod_templates, template_name(lot));
    object.at("template") = std::move(*injected);
    return Write{Write::Verb::Create, &api::pod_templates, std::move(object),
                 "create the PodTemplate " + template_name(lot)};
  }

  Next ask() const {
    Value::Array pod_sets;
    for (const Lot& lot : lots_) {
      const kube::Object made = observed_->provisioning.find_template(template_name(lot));
      if (!made) return make_template(lot);
      // It is left from a request that was withdrawn, and is about to be collected.
      if (controller_of(*made)["uid"].text() != kube::uid_of(workload()))
        return Write{Write::Verb::Delete, &api::pod_templates, *made,
                     "delete the PodTemplate " + template_name(lot)};
      pod_sets.push_back(Value::object(
          {{"count", lot.count}, {"podTemplateRef", Value::object({{"name", template_name(lot)}})}}));
    }
    Value request = new_part_of(workload(), api::provisioning_requests, name_);
    request.at("spec") = Value::object({{"provisioningClassName", config()["provisioningClassName"]},
                                        {"parameters", parameters()},
                                        {"podSets", std::move(pod_sets)}});
    return Write{Write::Verb::Create,
                 &api::provisioning_requests,
                 std::move(request),
                 "create the ProvisioningRequest " + name_,
                 {kube::Event::normal(workload(), "ProvisioningRequestCreated",
                                      "Created ProvisioningRequest " + name_)}};
  }

  Next hand_templates_to(const Value& request) const {
    for (const Lot& lot : lots_) {
      const kube::Object made = observed_->provisioning.find_template(template_name(lot));
      if (!made || controller_of(*made)["uid"].text() != kube::uid_of(workload())) continue;
      Value handed = *made;
      handed.at("metadata").at("ownerReferences") = Value::Array{kube::controller_reference(request)};
      return Write{Write::Verb::Update, &api::pod_templates, std::move(handed),
                   "give a PodTemplate to its request"};
    }
    return {};
  }

  Next report(const Value& request) const {
    const auto said = [&](std::string_view type) {
      return std::string(find_condition(request, type)["message"].text());
    };
    if (is_true(request, "Failed")) return retry_or_reject(said("Failed"));
    // The nodes are gone, so new pods would be pending for ever.
    if (is_true(request, "CapacityRevoked")) return answer({CheckState::Rejected, said("CapacityRevoked")});
    if (is_true(request, "BookingExpired"))
      return observed_->is_admitted() ? Next() : retry_or_reject(said("BookingExpired"));
    if (!is(CheckState::Pending)) return {};
    // While it is false, it says how long the nodes will take.
    if (!is_true(request, "Provisioned")) return answer({CheckState::Pending, said("Provisioned")});
    return answer({CheckState::Ready, said("Provisioned"), updates_for(request)});
  }

  Next retry_or_reject(std::string why) const {
    const Value& strategy = config()["retryStrategy"];
    const auto setting = [&](std::string_view key, std::int64_t fallback) {
      return strategy[key].is_null() ? fallback : bounded_count(strategy[key]);
    };
    const std::int64_t retries = bounded_count((*check_)["retryCount"]);
    if (retries >= setting("backoffLimitCount", 3)) return answer({CheckState::Rejected, std::move(why)});
    return answer({.state = CheckState::Retry,
                   .message = std::move(why),
                   .retry_after = doubled(setting("backoffBaseSeconds", 60), retries,
                                          setting("backoffMaxSeconds", 1800))});
  }

  Value updates_for(const Value& request) const {
    Value selector;
    for (const Value& rule : config()["podSetUpdates"]["nodeSelector"].items()) {
      const Value& detail =
          request["status"]["provisioningClassDetails"][rule["valueFromProvisioningClassDetail"].text()];
      if (!detail.is_null()) selector.at(rule["key"].text()) = detail;
    }
    const Value annotations = Value::object(
        {{"autoscaling.x-k8s.io/consume-provisioning-request", name_},
         {"autoscaling.x-k8s.io/provisioning-class-name", request["spec"]["provisioningClassName"]}});
    Value updates;
    for (const PodSetAssignment* pod_set : lots_ | std::views::transform(&Lot::pod_sets) | std::views::join)
      updates.mutable_items().push_back(
          Value::object({{"name", pod_set->name}, {"annotations", annotations}, {"nodeSelector", selector}}));
    return updates;
  }

  Next answer(const CheckAnswer& answer) const {
    return answer_check(*observed_, (*check_)["name"].text(), answer);
  }

  const ObservedState* observed_;
  const Value* check_;
  const Value* config_;
  const Policy* policy_;
  std::string name_;
  std::vector<Lot> lots_;
};

}  // namespace

std::optional<Write> follow_provisioning(const ObservedState& observed, const Policy& policy,
                                         const std::string& refusal) {
  for (const Value& check : (*observed.workload)["status"]["admissionChecks"].items()) {
    const auto config = observed.provisioning.configs.find(check["name"].text());
    if (config == observed.provisioning.configs.end()) continue;
    if (Next write = Provisioner(observed, check, config->second, policy).next_write(refusal)) return write;
  }
  return std::nullopt;
}

std::optional<Write> withdraw_requests(const ObservedState& observed) {
  const WorkloadObject& object = observed.object;
  // The pods of one that is evicted keep their nodes until they have ended.
  const bool needs_any = object.admission && !object.finished;
  for (const kube::Object& request : observed.provisioning.requests) {
    const auto is_for = [&](const Value& check) {
      return request_name(observed, check) == kube::name_of(*request);
    };
    const bool is_needed =
        needs_any && (object.evicted ||
                      std::ranges::any_of((*observed.workload)["status"]["admissionChecks"].items(), is_for));
    if (!is_needed && !kube::is_being_deleted(*request)) return withdraw(*request);
  }
  return std::nullopt;
}

}  // namespace kueuec::controller
