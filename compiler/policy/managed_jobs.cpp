#include "compiler/policy/managed_jobs.h"

#include <algorithm>

namespace kueuec {

bool ManagedJobs::enables_any(std::span<const std::string> wanted) const {
  return frameworks.empty() || wanted.empty() ||
         std::ranges::any_of(frameworks, [&](const Reference& framework) {
           return std::ranges::contains(wanted, framework.value);
         });
}

bool ManagedJobs::covers_namespace(const Labels& labels) const {
  if (namespaces) return namespaces->value.matches(labels);
  const auto name = labels.find(namespace_name_label);
  return name == labels.end() || (name->second != "kube-system" && name->second != own_namespace);
}

Management management_of(const JobFacts& job, const ManagedJobs& rules) {
  if (!job.has_integration) return Management::NoIntegration;
  if (!job.is_in_managed_namespace) return Management::NamespaceNotManaged;
  if (job.names_queue) return Management::Queued;
  if (job.has_default_queue) return Management::QueuedByDefault;
  return rules.includes_unlabelled ? Management::SuspendedWithoutQueue : Management::Unlabelled;
}

}  // namespace kueuec
