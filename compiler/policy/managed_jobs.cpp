#include "compiler/policy/managed_jobs.h"

#include <algorithm>

#include <llvm/ADT/StringRef.h>

namespace kueuec {

std::string framework_of_external(std::string_view external) {
  const auto [kind, rest] = llvm::StringRef(external).split('.');
  const llvm::StringRef group = rest.split('.').second;
  return kind.empty() || group.empty() ? "" : group.str() + '/' + kind.lower();
}

bool ManagedJobs::enables_any(std::span<const std::string> wanted) const {
  const auto is_enabled = [&](const std::string& framework) {
    return std::ranges::contains(frameworks, framework, &Reference::value) ||
           std::ranges::contains(external_frameworks, framework, framework_of_external);
  };
  return frameworks.empty() || wanted.empty() || std::ranges::any_of(wanted, is_enabled);
}

bool ManagedJobs::may_cover_namespace(std::string_view name) const {
  const Labels labels = {{std::string(namespace_name_label), std::string(name)}};
  if (!namespaces) return covers_namespace(labels);
  Selector by_name = namespaces->value;
  std::erase_if(by_name.match_labels, [](const auto& label) { return label.first != namespace_name_label; });
  std::erase_if(by_name.requirements,
                [](const Requirement& requirement) { return requirement.key != namespace_name_label; });
  return by_name.matches(labels);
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
