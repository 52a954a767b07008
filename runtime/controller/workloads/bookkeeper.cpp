#include "runtime/controller/workloads/bookkeeper.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "compiler/driver/lower.h"
#include "compiler/jobs/requests.h"

namespace kueuec::controller {
namespace {

/// How many of a workload's preemptions are remembered. A loop's delay stops doubling there too.
constexpr std::size_t preemption_memory = 7;

std::string_view describe(PreemptionReason reason) {
  constexpr auto phrases =
      spelled_as("comes first in the same ClusterQueue", "takes back quota that was lent",
                 "borrows with a better claim", "is owed a fairer share");
  return phrases[std::to_underlying(reason)];
}

}  // namespace

Bookkeeper::Bookkeeper() : engine_(std::make_shared<const Table>(lower(*policy_))) {}

void Bookkeeper::set_policy(std::shared_ptr<const Policy> policy) {
  policy_ = std::move(policy);
  prices_ = DevicePrices(*policy_);
  // Those that a drain evicts are found by `verdict`.
  engine_.swap_table(std::make_shared<const Table>(lower(*policy_)));
}

void Bookkeeper::observe(const std::string& key, const Sighting& sighting) {
  const WorkloadObject* object = sighting.object;
  const bool is_live = object != nullptr && !object->finished;
  if (const auto displaced = displaced_.find(key); displaced != displaced_.end()) {
    if (is_live && object->admission) {
      displaced->second.spec = spec_of(*object);
      return;
    }
    displaced_.erase(displaced);
  }
  if (const auto known = accounts_.find(key); known != accounts_.end()) {
    const Account& account = known->second;
    const bool is_same = is_live && object->uid == account.spec.uid;
    // Somebody took the reservation from under a running job. Its pods still take the room.
    if (account.recorded && sighting.is_running && !(is_same && object->admission)) {
      if (!engine_.is_evicted(account.id)) engine_.evict(account.id);
      return;
    }
    if (!is_same) close(known);
  }
  if (!is_live) return;
  if (object->admission) {
    observe_reserved(key, *object);
  } else {
    observe_unreserved(key, sighting);
  }
}

void Bookkeeper::observe_reserved(const std::string& key, const WorkloadObject& object) {
  Account& account = accounts_[key];
  WorkloadSpec spec = spec_of(object);
  const bool is_known = is_set(account.id) && (account.recorded == object.admission ||
                                               engine_.admission(account.id) == object.admission);
  if (is_known) {
    update(account, std::move(spec));
  } else {
    if (is_set(account.id)) engine_.remove(account.id);
    account.id = engine_.restore(spec, *object.admission, object.reserved_at);
    account.spec = std::move(spec);
  }
  account.recorded = object.admission;
  account.reserved_at = object.reserved_at;
  displaced_.erase(std::exchange(account.replaces, ""));
  if ((object.evicted || account.eviction) && !engine_.is_evicted(account.id)) engine_.evict(account.id);
  if (object.evicted) account.eviction.reset();
}

void Bookkeeper::observe_unreserved(const std::string& key, const Sighting& sighting) {
  const auto known = accounts_.find(key);
  // A grant is written against the version that it was made for. Once the object has changed, that write can
  // no longer succeed, and only then is it safe to think again.
  if (known != accounts_.end() && has_grant(known->second) && !sighting.is_withdrawn &&
      known->second.generation == sighting.generation) {
    return;
  }
  const bool is_queued = !sighting.is_withdrawn && !sighting.is_blocked;
  // The engine learns what a slice replaces only when that is submitted.
  if (known != accounts_.end() &&
      (!is_queued || sighting.predecessor != nullptr || !known->second.replaces.empty()))
    close(known);
  if (!is_queued) return;
  Account& account = accounts_[key];
  account.generation = sighting.generation;
  account.recorded.reset();
  account.eviction.reset();
  if (!is_set(account.id)) {
    account.spec = spec_of(*sighting.object);
    account.id = engine_.submit(account.spec, link(account, sighting));
    return;
  }
  if (engine_.holds_quota(account.id)) engine_.release(account.id);
  update(account, spec_of(*sighting.object));
}

std::optional<WorkloadId> Bookkeeper::link(Account& successor, const Sighting& sighting) {
  if (!sighting.predecessor) return std::nullopt;
  const std::string& key = successor.replaces = sighting.object->replaces;
  displaced_.erase(key);
  observe_reserved(key, *sighting.predecessor);
  return accounts_.at(key).id;
}

Bookkeeper::Account* Bookkeeper::settled(std::string_view key) {
  const auto known = accounts_.find(key);
  if (known == accounts_.end()) return nullptr;
  Account& account = known->second;
  return engine_.is_evicted(account.id) || engine_.admission(account.id) != account.recorded ? nullptr
                                                                                             : &account;
}

void Bookkeeper::place_late(std::string_view key, const std::map<std::string, Labels>& pod_sets) {
  if (const Account* account = settled(key)) engine_.place_late(account->id, pod_sets);
}

void Bookkeeper::replace_host(std::string_view key, std::string_view host) {
  Account* account = settled(key);
  if (account == nullptr || engine_.replace_host(account->id, host)) return;
  account->eviction = {
      EvictionReason::NodeFailures,
      fmt::format("The node {} has failed, and no other that is close enough has room", host)};
  engine_.evict(account->id);
}

void Bookkeeper::revoke(std::string_view key) {
  const auto known = accounts_.find(key);
  if (known != accounts_.end() && has_grant(known->second)) close(known);
}

void Bookkeeper::forget(std::string_view key) {
  if (const auto known = accounts_.find(key); known != accounts_.end()) close(known);
}

Round Bookkeeper::decide(Instant now) {
  const Decisions decisions = engine_.cycle(now);
  const auto keys_of = std::views::transform([&](WorkloadId id) { return engine_.key(id); });
  Round round{.granted = {std::from_range, decisions.admitted | keys_of},
              .waiting = {std::from_range, decisions.waiting | keys_of}};
  round.preempted.reserve(decisions.preempted.size());
  for (const Preemption& preemption : decisions.preempted)
    round.preempted.push_back(note_preemption(preemption, now));
  for (const WorkloadId slice : decisions.replaced) {
    displaced_.insert(accounts_.extract(engine_.key(slice)));
    engine_.remove(slice);
  }
  return round;
}

Verdict Bookkeeper::verdict(std::string_view key) const {
  const auto known = accounts_.find(key);
  if (known == accounts_.end()) return {};
  const Account& account = known->second;
  Verdict verdict{.eviction = account.eviction, .release_at = account.release_at};
  if (std::optional<Admission> held = engine_.admission(account.id); held != account.recorded)
    (account.recorded ? verdict.relocation : verdict.grant) = std::move(held);
  if (!verdict.eviction && engine_.is_evicted(account.id)) {
    verdict.eviction = {EvictionReason::QueueStopped, "Its ClusterQueue is being drained"};
  }
  return verdict;
}

bool Bookkeeper::has_grant(std::string_view key) const {
  const auto known = accounts_.find(key);
  return known != accounts_.end() && has_grant(known->second);
}

const WorkloadSpec* Bookkeeper::waiting(std::string_view key) const {
  const auto known = accounts_.find(key);
  return known == accounts_.end() || engine_.holds_quota(known->second.id) ? nullptr : &known->second.spec;
}

Explanation Bookkeeper::explain(std::string_view key) {
  return engine_.explain(accounts_.find(key)->second.id);
}

std::map<LocalQueueId, std::int64_t> Bookkeeper::count_ready() const {
  std::map<LocalQueueId, std::int64_t> counts;
  for (const auto& [key, account] : accounts_) {
    const LocalQueueId route =
        table().find_local_queue(account.spec.namespace_name, account.spec.local_queue);
    if (!is_set(table().open_queue(route))) continue;
    if (engine_.holds_quota(account.id) ? has_grant(account) : engine_.wait_state(account.id).is_ready)
      ++counts[route];
  }
  return counts;
}

WorkloadSpec Bookkeeper::spec_of(const WorkloadObject& object) const {
  WorkloadSpec spec = to_spec(object.workload, prices_);
  spec.uid = object.uid;
  spec.evictions = object.evictions;
  spec.queued = object.queued.value_or(Instant());
  // Workloads that are alike are set aside together, and a slice needs less than one that looks like it.
  if (!object.replaces.empty() && !spec.pod_sets.empty())
    spec.pod_sets.front().fingerprint ^= std::hash<std::string>()(object.replaces);
  return spec;
}

void Bookkeeper::update(Account& account, WorkloadSpec spec) {
  if (spec == account.spec) return;
  account.spec = std::move(spec);
  engine_.update(account.id, account.spec);
}

void Bookkeeper::close(Accounts::iterator position) {
  engine_.remove(position->second.id);
  auto displaced = displaced_.extract(position->second.replaces);
  accounts_.erase(position);
  if (!displaced) return;
  Account& account = displaced.mapped();
  account.id = engine_.restore(account.spec, *account.recorded, account.reserved_at);
  if (account.eviction) engine_.evict(account.id);
  accounts_.insert(std::move(displaced));
}

Round::Ousting Bookkeeper::note_preemption(const Preemption& preemption, Instant now) {
  Account& victim = accounts_.at(engine_.key(preemption.victim));
  const WorkloadSpec& preemptor = accounts_.at(engine_.key(preemption.preemptor)).spec;
  // The victim's owner may not be allowed to see the other namespace, so the message has only the UID.
  victim.eviction = {
      EvictionReason::Preempted,
      fmt::format("Preempted by a workload (UID {}) that {}", preemptor.uid, describe(preemption.reason)),
      preemption.reason,
  };
  const auto repeats = std::ranges::count(victim.preemptors, preemptor.uid);
  if (repeats > 0) victim.release_at = now.plus_seconds(std::int64_t{1} << (repeats - 1));
  if (victim.preemptors.size() == preemption_memory) victim.preemptors.erase(victim.preemptors.begin());
  victim.preemptors.push_back(preemptor.uid);
  return {victim.spec.key(), preemptor.key(), preemption.reason, repeats > 0};
}

}  // namespace kueuec::controller
