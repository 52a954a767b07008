#include "compiler/jobs/kinds/app_wrapper.h"

#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

/// An AppWrapper's components have no schema, and may say `0.5` where a Workload's wants a string.
void quote_fractions(Value& value) {
  if (value.type() == Value::Type::Number && !value.integer()) value = std::string(value.text());
  if (value.type() == Value::Type::Array) std::ranges::for_each(value.mutable_items(), quote_fractions);
  for (const Member& member : value.members()) quote_fractions(value.at(member.key));
}

/// Its components must not change. What admission adds goes beside them, for its controller to put in.
class AppWrapper final : public JobKind {
 public:
  using JobKind::JobKind;

  Value template_for_workload(Value pod_template) const override {
    quote_fractions(pod_template);
    return pod_template;
  }

  void set_pod_sets(Value& job, const Value& /*companion*/,
                    std::span<const JobPodSet> pod_sets) const override {
    if (!are_marked(pod_sets)) pod_sets = {};
    for (Value& component : job.at("spec").at("components").mutable_items()) {
      component.erase("podSetInfos");
      Diagnostics ignored;
      for (const FoundPodSet& plain : find_component_pod_sets({component, "", ignored})) {
        if (pod_sets.empty()) break;
        const Value added = additions_to(plain.pod_template, pod_sets.front().pod_template);
        pod_sets = pod_sets.subspan(1);
        Value::Object info;
        for (const Member& section : added.members()) info.append_range(section.value.members());
        component.at("podSetInfos").mutable_items().emplace_back(std::move(info));
      }
    }
  }
};

}  // namespace

SharedKind make_app_wrapper(KindDescription description) {
  return std::make_shared<const AppWrapper>(std::move(description));
}

}  // namespace kueuec::controller
