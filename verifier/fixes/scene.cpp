#include "verifier/fixes/scene.h"

namespace kueuec::fixes {

using verifier::Result;
using verifier::Sample;

const Claim& assertion_of(const Result& result, const Policy& policy) {
  const auto claim = std::ranges::find(policy.claims, result.span, &Claim::span);
  assert(claim != policy.claims.end());
  return *claim;
}

Scene::Scene(const verifier::World& world, Subjects subjects) : world_(&world) {
  if (subjects.front()->check == Check::Assert) {
    const Claim::Subject& about = assertion_of(*subjects.front(), world.given()).subject;
    if (!about.resource.empty()) resources_.insert(table().find_resource(about.resource));
    if (!about.flavor.empty()) flavors_.insert(table().find_flavor(about.flavor));
  }
  for (const Result* result : subjects) {
    Holders members;
    for (const HolderId subject : add_subject(*result)) {
      holders(Whom::Subject).insert(subject);
      roots_.insert(table().holders[subject].root);
      for (const QueueId queue : world.live_queues_below(subject))
        members.insert(table().queues[queue].holder);
    }
    for (const std::string& name : result->queues) {
      const HolderId holder = table().queues[table().find_queue(name)].holder;
      holders(Whom::Story).insert(holder);
      if (!members.contains(holder)) holders(Whom::Rivals).insert(holder);
      roots_.insert(table().holders[holder].root);
    }
    holders(Whom::Members).merge(members);
  }
  for (const Table::Slot& slot : table().slots) {
    if (subjects.front()->subject_kind == SubjectKind::Flavor && concerns(slot.cell))
      roots_.insert(table().holders[slot.holder].root);
  }
  for (const HolderId id : table().holders.ids()) {
    const Table::Holder& holder = table().holders[id];
    if (!roots_.contains(holder.root)) continue;
    if (!is_set(holder.queue)) {
      holders(Whom::Cohorts).insert(id);
    } else if (world.tenancy(holder.queue).is_live) {
      holders(Whom::Everyone).insert(id);
      if (!holders(Whom::Members).contains(id)) holders(Whom::Neighbours).insert(id);
    }
  }
  holders(Whom::Neighbours).insert_range(holders(Whom::Rivals));
}

/// Returns its holders.
Holders Scene::add_subject(const Result& result) {
  if (result.check == Check::Assert && result.subject_kind == SubjectKind::Resource) {
    // It bounds the whole cluster.
    Holders roots;
    for (const Table::Holder& holder : table().holders) roots.insert(holder.root);
    return roots;
  }
  // The subject of a result about a resource is `holder:resource`.
  const std::string name = result.subject.substr(0, result.subject.find(':'));
  QueueId queue = no_id<QueueId>;
  switch (result.subject_kind) {
    case SubjectKind::Cohort:
      for (const HolderId id : table().holders.ids()) {
        if (!is_set(table().holders[id].queue) && table().holders[id].name == name) return {id};
      }
      break;
    case SubjectKind::Queue:
    case SubjectKind::Resource: queue = table().find_queue(name); break;
    case SubjectKind::Workload:
      if (const auto sample = std::ranges::find(world_->samples(), name, &Sample::subject);
          sample != world_->samples().end()) {
        samples_.insert(&*sample);
        queue = sample->queue;
      }
      break;
    case SubjectKind::Flavor:
      flavors_.insert(table().find_flavor(name));
      for (const NodePool& pool : world_->given().nodes) {
        for (const auto& [resource, quantity] : pool.allocatable)
          resources_.insert(table().find_resource(resource));
      }
      break;
    default: break;
  }
  return is_set(queue) ? Holders{table().queues[queue].holder} : Holders();
}

std::vector<const Sample*> Scene::samples_of(QueueId queue) const {
  std::vector<const Sample*> samples = world_->tenancy(queue).samples;
  const auto is_violated = [&](const Sample* sample) { return samples_.contains(sample); };
  if (std::ranges::any_of(samples, is_violated)) std::erase_if(samples, std::not_fn(is_violated));
  return samples;
}

bool Scene::concerns(Cell cell) const {
  return (flavors_.empty() || flavors_.contains(cell.flavor)) &&
         (resources_.empty() || resources_.contains(cell.resource));
}

Target Scene::target(HolderId holder) const {
  const Table::Holder& described = table().holders[holder];
  return {is_set(described.queue) ? Target::Kind::Queue : Target::Kind::Cohort, described.name};
}

Policy Scene::trees() const {
  std::set<Target> kept;
  for (const HolderId id : table().holders.ids()) {
    if (roots_.contains(table().holders[id].root)) kept.insert(target(id));
  }
  Policy policy = world_->given();
  if (kept.size() == table().holders.size()) return policy;

  const auto is_left_out = [&](const std::string& queue) {
    return !kept.contains({Target::Kind::Queue, queue});
  };
  std::erase_if(policy.queues, [&](const Queue& queue) { return is_left_out(queue.meta.name); });
  std::erase_if(policy.cohorts, [&](const Cohort& cohort) {
    return !kept.contains({Target::Kind::Cohort, cohort.meta.name});
  });
  std::erase_if(policy.local_queues, [&](const LocalQueue& route) { return is_left_out(route.queue.value); });
  policy.samples.clear();
  for (std::size_t index = 0; index < world_->samples().size(); ++index) {
    const QueueId queue = world_->samples()[index].queue;
    if (is_set(queue) && !is_left_out(table().name_of(queue)))
      policy.samples.push_back(world_->given().samples[index]);
  }
  return policy;
}

}  // namespace kueuec::fixes
