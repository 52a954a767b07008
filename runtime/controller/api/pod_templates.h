#pragma once

// What starting a job puts into its pod templates, and stopping it takes out again.
//
// A Workload keeps the templates as the user wrote them. A job's own are "fitted" while they name that
// Workload, which is how our changes are told from the user's.

#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/value.h"
#include "compiler/base/workload.h"
#include "compiler/policy/policy.h"

namespace kueuec::controller {

struct JobPodSet {
  Value pod_template;
  std::int32_t count = 0;

  bool operator==(const JobPodSet&) const = default;
};

// A pod will do wherever a template is asked for.

/// The name that all slices of an elastic job share. Empty for any other Workload.
std::string_view first_slice_of(const Value& workload);
/// Whether it says how it is to be placed by topology.
bool is_for_topology(const Value& pod_template);

bool has_gate(const Value& pod_template, std::string_view gate);
void add_gate(Value& pod_template, std::string_view gate);
void remove_gate(Value& pod_template, std::string_view gate);

/// What a Workload keeps of the template of a pod that is gated.
inline Value only_spec_of(Value pod_template) {
  return Value::object({{"spec", std::move(pod_template.at("spec"))}});
}
/// Holds back a new pod that is queued.
void gate_pod(Value& pod);
/// The first pod set has the rank 0, and the pods of this second one are numbered on from that.
void number_after_leader(Value& pod_template);

/// Whether they name any Workload.
bool are_marked(std::span<const JobPodSet> pod_sets);
bool are_injected(std::span<const JobPodSet> pod_sets, std::string_view workload_name,
                  std::string_view first_slice = "");

/// The first of its flavors that the policy lacks.
std::string_view missing_flavor(const Admission& admission, const Policy& policy);

/// Sends the pods to their flavors' nodes. The policy must have those flavors. The error is a value that
/// contradicts one that the template has already.
std::expected<Value, std::string> inject_flavors(Value pod_template, const PodSetAssignment& assignment,
                                                 const Policy& policy);
/// The same with what its checks ask for, and the marks of a job that was started.
std::expected<Value, std::string> inject(Value pod_template, std::string_view pod_set, const Value& workload,
                                         const Admission& admission, const Policy& policy);
std::expected<std::vector<JobPodSet>, std::string> inject(std::vector<JobPodSet> pod_sets,
                                                          const Value& workload, const Admission& admission,
                                                          const Policy& policy);

/// Undoes `inject`. If the Workload is null, what the flavors added cannot be told from the rest, and stays.
std::vector<JobPodSet> restore_pod_sets(std::vector<JobPodSet> pod_sets, const Value& workload);

/// A template with only what `inject` has added.
Value additions_to(const Value& plain, const Value& injected);

bool agree_in_size_and_injection(const JobPodSet& a, const JobPodSet& b);
/// Whether they send as many pods to the same nodes, whether or not they name their Workload and its queues.
bool agree_but_for_marks(std::span<const JobPodSet> a, std::span<const JobPodSet> b);

/// Whether two templates agree on everything that `inject` can change.
bool agree_where_injected(const Value& a, const Value& b);

}  // namespace kueuec::controller
