#include "verifier/fixes/repair_scope.h"

#include <llvm/ADT/StringRef.h>

namespace kueuec::fixes {

using verifier::Result;
using verifier::Sample;

const Claim& assertion_of(const Result& result, const Policy& policy) {
  const auto claim = std::ranges::find(policy.claims, result.span, &Claim::span);
  assert(claim != policy.claims.end());
  return *claim;
}

RepairScope::RepairScope(const verifier::VerificationContext& context, Subjects subjects)
    : context_(&context) {
  narrow_to(*subjects.front());
  for (const Result* result : subjects) {
    QuotaNodes members;
    for (const QuotaNodeId subject : add_subject(*result)) {
      quota_nodes(Selection::Subject).insert(subject);
      roots_.insert(table().quota_nodes[subject].root);
      for (const QueueId queue : context.live_queues_below(subject))
        members.insert(table().queues[queue].quota_node);
    }
    for (const std::string& name : result->queues) {
      const QuotaNodeId quota_node = table().queues[table().find_queue(name)].quota_node;
      quota_nodes(Selection::Story).insert(quota_node);
      if (!members.contains(quota_node)) quota_nodes(Selection::Rivals).insert(quota_node);
      roots_.insert(table().quota_nodes[quota_node].root);
    }
    quota_nodes(Selection::Members).merge(members);
  }
  for (const Table::Slot& slot : table().slots) {
    if (subjects.front()->subject_kind == SubjectKind::Flavor && concerns(slot.flavor_resource))
      roots_.insert(table().quota_nodes[slot.quota_node].root);
  }
  for (const QuotaNodeId id : table().quota_nodes.ids()) {
    const Table::QuotaNode& quota_node = table().quota_nodes[id];
    if (!roots_.contains(quota_node.root)) continue;
    if (!is_set(quota_node.queue)) {
      quota_nodes(Selection::Cohorts).insert(id);
    } else if (context.traffic(quota_node.queue).is_live) {
      quota_nodes(Selection::Everyone).insert(id);
      if (!quota_nodes(Selection::Members).contains(id)) quota_nodes(Selection::Neighbours).insert(id);
    }
  }
  quota_nodes(Selection::Neighbours).insert_range(quota_nodes(Selection::Rivals));
  // With no story to go by, any queue may have a part.
  if (subjects.front()->verdict() == verifier::Verdict::Unknown) {
    quota_nodes(Selection::Story) = quota_nodes(Selection::Everyone);
    quota_nodes(Selection::Rivals) = quota_nodes(Selection::Neighbours);
  }
}

/// To the resource and the flavor that it is about, if any.
void RepairScope::narrow_to(const Result& result) {
  if (result.check == Check::Assert) {
    assertion_ = &assertion_of(result, context_->given());
    const Claim::Subject& about = assertion_->subject;
    if (!about.resource.empty()) resources_.insert(table().find_resource(about.resource));
    if (!about.flavor.empty()) flavors_.insert(table().find_flavor(about.flavor));
  }
  if (result.check == Check::NeverAdmitted && result.subject_kind == SubjectKind::Resource) {
    const std::string_view named = llvm::StringRef(result.subject).split(':').second;
    std::erase_if(usual_resources_, [&](const std::string& resource) { return !named.contains(resource); });
  }
}

/// Returns its quota nodes.
QuotaNodes RepairScope::add_subject(const Result& result) {
  if (result.check == Check::Assert && result.subject_kind == SubjectKind::Resource) {
    // It bounds the whole cluster.
    QuotaNodes roots;
    for (const Table::QuotaNode& quota_node : table().quota_nodes) roots.insert(quota_node.root);
    return roots;
  }
  // The subject of a result about a resource is `quota node:resource`.
  const std::string name = result.subject.substr(0, result.subject.find(':'));
  QueueId queue = no_id<QueueId>;
  switch (result.subject_kind) {
    case SubjectKind::Cohort:
      for (const QuotaNodeId id : table().quota_nodes.ids()) {
        if (!is_set(table().quota_nodes[id].queue) && table().quota_nodes[id].name == name) return {id};
      }
      break;
    case SubjectKind::Queue:
    case SubjectKind::Resource: queue = table().find_queue(name); break;
    case SubjectKind::Workload:
      if (const auto sample = std::ranges::find(context_->samples(), name, &Sample::subject);
          sample != context_->samples().end()) {
        samples_.insert(&*sample);
        queue = sample->queue;
      }
      break;
    case SubjectKind::Flavor:
      flavors_.insert(table().find_flavor(name));
      for (const NodePool& pool : context_->given().nodes) {
        for (const auto& [resource, quantity] : pool.allocatable)
          resources_.insert(table().find_resource(resource));
      }
      break;
    default: break;
  }
  return is_set(queue) ? QuotaNodes{table().queues[queue].quota_node} : QuotaNodes();
}

std::vector<const Sample*> RepairScope::samples_of(QueueId queue) const {
  std::vector<const Sample*> samples = context_->traffic(queue).samples;
  const auto is_violated = [&](const Sample* sample) { return samples_.contains(sample); };
  if (std::ranges::any_of(samples, is_violated)) std::erase_if(samples, std::not_fn(is_violated));
  return samples;
}

bool RepairScope::concerns(FlavorResource flavor_resource) const {
  return (flavors_.empty() || flavors_.contains(flavor_resource.flavor)) &&
         (resources_.empty() || resources_.contains(flavor_resource.resource));
}

Target RepairScope::target(QuotaNodeId quota_node) const {
  const Table::QuotaNode& described = table().quota_nodes[quota_node];
  return {is_set(described.queue) ? Target::Kind::Queue : Target::Kind::Cohort, described.name};
}

std::set<std::string> RepairScope::root_names() const {
  std::set<std::string> names;
  for (const QuotaNodeId root : roots_) names.insert(table().quota_nodes[root].name);
  return names;
}

Policy RepairScope::trees() const {
  std::set<Target> kept;
  for (const QuotaNodeId id : table().quota_nodes.ids()) {
    if (roots_.contains(table().quota_nodes[id].root)) kept.insert(target(id));
  }
  Policy policy = context_->given();
  if (kept.size() == table().quota_nodes.size()) return policy;

  const auto is_left_out = [&](const std::string& queue) {
    return !kept.contains({Target::Kind::Queue, queue});
  };
  std::erase_if(policy.queues, [&](const Queue& queue) { return is_left_out(queue.meta.name); });
  std::erase_if(policy.cohorts, [&](const Cohort& cohort) {
    return !kept.contains({Target::Kind::Cohort, cohort.meta.name});
  });
  std::erase_if(policy.local_queues, [&](const LocalQueue& route) { return is_left_out(route.queue.value); });
  policy.samples.clear();
  for (std::size_t index = 0; index < context_->samples().size(); ++index) {
    const QueueId queue = context_->samples()[index].queue;
    if (is_set(queue) && !is_left_out(table().name_of(queue)))
      policy.samples.push_back(context_->given().samples[index]);
  }
  return policy;
}

}  // namespace kueuec::fixes
