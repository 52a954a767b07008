#include "runtime/controller/reconciler.h"

#include <algorithm>
#include <array>

#include "compiler/base/text.h"
#include "compiler/policy/validate.h"
#include "runtime/controller/api.h"
#include "runtime/controller/compose.h"
#include "runtime/controller/log.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;
using kube::Clock;
using kube::Outcome;

constexpr std::size_t max_requests = 64;
/// Explanations are written only below this load, so that a long queue does not hold up admissions.
constexpr std::size_t max_requests_to_explain = 8;
/// A Workload that is admitted within this time costs no write to say why it waits.
constexpr Clock::duration explanation_delay = 1s;
/// How long the engine may decide before events and replies get a turn.
constexpr Clock::duration decision_slice = 10ms;

std::span<const JobKind* const> job_kinds() {
  static const std::array kinds{&batch_job_kind()};
  return kinds;
}

Instant wall_time() {
  return {
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()).time_since_epoch().count()};
}

Clock::duration time_until(Instant instant) {
  const std::int64_t seconds = std::min<std::int64_t>(instant.unix_seconds - wall_time().unix_seconds, 3600);
  return std::chrono::seconds(seconds);
}

std::string message_for(const Explanation& explanation) {
  std::string message = "It waits because " + explanation.str();
  if (explanation.cause == Explanation::Cause::NoRoomOnNodes) {
    message += " (the controller does not watch Nodes, so it cannot place pods by topology)";
  }
  return message;
}

}  // namespace

Reconciler::Reconciler(kube::Client& client, Watches& watches) : client_(&client) {
  caches_[&api::workloads] = &watches.add(
      api::workloads, Need::Required, [this](kube::Change, const Value& workload) { on_workload(workload); });
  for (const JobKind* kind : job_kinds()) {
    caches_[&kind->resource()] =
        &watches.add(kind->resource(), Need::Required,
                     [this, kind](kube::Change, const Value& job) { on_job(*kind, job); });
  }
}

void Reconciler::set_policy(Policy policy) {
  bookkeeper_.set_policy(std::move(policy));
  const Table& table = bookkeeper_.table();
  log::info("the policy has {} and {}", count_of(table.queues.size(), "ClusterQueue"),
            count_of(table.routes.size(), "LocalQueue"));
  report_limits();

  std::erase_if(default_queues_, [&](const auto& known) {
    return !is_set(table.find_route(known.first, api::default_local_queue));
  });
  for (const Table::Route& route : table.routes) {
    if (route.name == api::default_local_queue)
      default_queues_.try_emplace(route.namespace_name, wall_time());
  }
  for (auto& [key, unit] : units_) {
    unit.explained.reset();
    to_observe_.push(key);
  }
  if (table.usage_accounting && !std::exchange(is_sampling_usage_, true)) sample_usage();
}

void Reconciler::report_limits() const {
  const Table& table = bookkeeper_.table();
  for (const QueueId id : table.queues.ids()) {
    for (const Table::Fault& fault : table.queues[id].faults) {
      log::warning("ClusterQueue {} admits nothing: {}", table.name_of(id), describe(fault));
    }
  }
  for (const Table::Flavor& flavor : table.flavors) {
    if (!is_set(flavor.topology)) continue;
    log::warning("the flavor {} has a topology, and nothing is placed on it: Nodes are not watched",
                 flavor.name);
  }
  const Configuration& configuration = bookkeeper_.policy().configuration();
  if (configuration.block_admission) log::warning("the setting `blockAdmission` is not acted on");
  for (const Reference& setting : configuration.unmodelled) {
    log::warning("the setting `{}` is not acted on", setting.value);
  }
}

void Reconciler::sample_usage() {
  const std::optional<UsageAccounting>& accounting = bookkeeper_.table().usage_accounting;
  is_sampling_usage_ = accounting.has_value();
  if (!accounting) return;
  bookkeeper_.sample_usage(wall_time());
  const std::chrono::nanoseconds interval(accounting->sampling_interval.nanos);
  client_->loop().after(std::clamp<Clock::duration>(interval, 1s, 24h), [this] { sample_usage(); });
}

void Reconciler::on_workload(const Value& workload) {
  const std::string key = kube::key_of(workload);
  Unit& unit = note_event(key);
  if (unit.owner) return;
  for (const Value& owner : workload["metadata"]["ownerReferences"].items()) {
    const std::string_view name = owner["name"].text();
    const std::string_view uid = owner["uid"].text();
    for (const JobKind* kind : job_kinds()) {
      if (workload_name(kind->resource(), name, uid) != kube::name_of(workload)) continue;
      unit.owner = {kind, std::string(name), std::string(uid)};
    }
  }
}

void Reconciler::on_job(const JobKind& kind, const Value& job) {
  const std::string_view name = kube::name_of(job);
  const std::string_view uid = kube::uid_of(job);
  const std::string key = kube::key_of(kube::namespace_of(job), workload_name(kind.resource(), name, uid));
  note_event(key).owner = {&kind, std::string(name), std::string(uid), /*is_confirmed=*/true};
}

Reconciler::Unit& Reconciler::note_event(const std::string& key) {
  Unit& unit = units_[key];
  if (std::exchange(unit.awaits_event, false)) unit.paused_until = {};
  to_observe_.push(key);
  return unit;
}

void Reconciler::wake(const std::string& key, Unit& unit, Clock::duration delay) {
  const Clock::time_point now = Clock::now();
  if (unit.alarm > now && unit.alarm <= now + delay) return;
  unit.alarm = now + delay;
  client_->loop().after(delay, [this, key] { to_observe_.push(key); });
}

void Reconciler::advance() {
  while (!to_observe_.empty()) observe(to_observe_.pop());

  bookkeeper_.advance(wall_time());
  const Clock::time_point deadline = Clock::now() + decision_slice;
  while (!bookkeeper_.is_at_rest() && Clock::now() < deadline) {
    for (const std::string& key : bookkeeper_.decide(wall_time())) {
      if (bookkeeper_.waiting(key)) {
        explain_soon(key);
      } else {
        to_act_.push(key);
      }
    }
  }

  while (!to_act_.empty() && requests_in_flight_ < max_requests) act(to_act_.pop());
  while (!to_explain_.empty() && requests_in_flight_ < max_requests_to_explain) explain(to_explain_.pop());
}

Clock::duration Reconciler::time_to_rest() const {
  if (!to_observe_.empty() || !bookkeeper_.is_at_rest()) return 0s;
  const std::optional<Instant> wake = bookkeeper_.next_wake();
  return wake ? std::max<Clock::duration>(time_until(*wake), 0s) : 1h;
}

kube::Cache& Reconciler::cache_of(const kube::Resource& resource) const { return *caches_.at(&resource); }

Situation Reconciler::situation_of(const std::string& key, const Unit& unit, WorkloadObject& object) const {
  const std::string_view namespace_name = std::string_view(key).substr(0, key.find('/'));
  Situation situation{.workload = cache_of(api::workloads).find(key), .now = wall_time()};
  if (situation.workload) {
    Diagnostics diagnostics;
    object = read_workload_object(*situation.workload, diagnostics);
    if (!diagnostics.has_errors()) validate(object.workload, diagnostics);
    situation.object = &object;
    situation.defect = first_complaint(diagnostics);
  }
  if (const std::optional<Owner>& owner = unit.owner) {
    const Value* job = cache_of(owner->kind->resource()).find(kube::key_of(namespace_name, owner->name));
    situation.kind = owner->kind;
    situation.job = job && kube::uid_of(*job) == owner->uid ? job : nullptr;
    // Rules test the labels that its owner wrote, which a Workload does not repeat.
    for (const Member& label :
         situation.job ? (*job)["metadata"]["labels"].members() : std::span<const Member>())
      object.workload.meta.labels.emplace(label.key, label.value.text());
  }
  if (const auto known = default_queues_.find(namespace_name); known != default_queues_.end()) {
    situation.default_queue_since = known->second;
  }
  return situation;
}

void Reconciler::observe(const std::string& key) {
  const auto known = units_.find(key);
  if (known == units_.end()) return;
  Unit& unit = known->second;
  WorkloadObject object;
  const Situation situation = situation_of(key, unit, object);
  if (Clock::now() >= unit.paused_until) unit.has_lost_grant = false;
  Bookkeeper::Sighting sighting = sighting_of(situation);
  sighting.is_blocked |= unit.has_lost_grant;
  bookkeeper_.observe(key, sighting);

  if (!situation.workload && !situation.job && !unit.has_request_in_flight) {
    units_.erase(known);
    return;
  }
  to_act_.push(key);
  if (!bookkeeper_.waiting(key)) {
    unit.explained.reset();
  } else if (!unit.explained) {
    explain_soon(key);
  }
}

void Reconciler::act(const std::string& key) {
  const auto known = units_.find(key);
  if (known == units_.end() || known->second.has_request_in_flight) return;
  Unit& unit = known->second;
  if (const Clock::duration pause = unit.paused_until - Clock::now(); pause > 0s) {
    wake(key, unit, pause);
    return;
  }
  if (unit.owner && !unit.owner->is_confirmed) {
    confirm_owner(key, unit);
    return;
  }

  WorkloadObject object;
  Situation situation = situation_of(key, unit, object);
  situation.verdict = bookkeeper_.verdict(key);
  situation.start_refusal = std::exchange(unit.start_refusal, "");
  const Step step = next_step(situation, bookkeeper_.policy(), bookkeeper_.table());
  for (const std::string& warning : step.warnings) {
    if (std::ranges::contains(unit.warnings, warning)) continue;
    unit.warnings.push_back(warning);
    log::warning("{}: {}", key, warning);
  }
  if (step.look_again) wake(key, unit, time_until(*step.look_again));
  if (!step.write) return;
  unit.explained.reset();
  send(key, unit, *step.write);
}

void Reconciler::explain_soon(const std::string& key) {
  if (std::exchange(units_.at(key).awaits_explanation, true)) return;
  client_->loop().after(explanation_delay, [this, key] { to_explain_.push(key); });
}

void Reconciler::explain(const std::string& key) {
  const auto known = units_.find(key);
  if (known == units_.end()) return;
  Unit& unit = known->second;
  unit.awaits_explanation = false;
  const WorkloadSpec* spec = bookkeeper_.waiting(key);
  if (!spec) return;
  if (unit.has_request_in_flight || Clock::now() < unit.paused_until) {
    explain_soon(key);
    return;
  }
  // The amounts in a message change with every admission, so only a new cause is worth a write.
  const Explanation explanation = bookkeeper_.explain(key);
  if (explanation.cause == Explanation::Cause::None || explanation.cause == unit.explained) return;
  unit.explained = explanation.cause;

  const Value& workload = *cache_of(api::workloads).find(key);
  StatusEditor editor(workload, wall_time());
  editor.keep_waiting(explanation.is_inadmissible(), message_for(explanation));
  editor.show_requests(spec->pod_sets);
  if (editor.workload() == workload) return;
  send(key, unit,
       {Write::Verb::UpdateStatus, &api::workloads, editor.workload(),
        "say that it waits because " + explanation.summary});
}

void Reconciler::confirm_owner(const std::string& key, Unit& unit) {
  const kube::Resource& resource = unit.owner->kind->resource();
  const auto handle = [this, key, &resource](Unit& asking, kube::Reply reply) {
    if (reply.ok()) {
      const bool is_another = kube::uid_of(reply.body) != asking.owner->uid;
      cache_of(resource).learn(std::move(reply.body));
      asking.owner->is_confirmed |= is_another;
    } else if (reply.outcome == Outcome::NotFound) {
      asking.owner->is_confirmed = true;
    } else {
      log::warning("{}: cannot read its job: {}", key, reply.message);
    }
    if (!asking.owner->is_confirmed) asking.paused_until = Clock::now() + asking.backoff.next();
  };
  client_->get(resource, key.substr(0, key.find('/')), unit.owner->name, begin_request(key, unit, handle));
}

void Reconciler::send(const std::string& key, Unit& unit, const Write& write) {
  const kube::Resource& resource = *write.resource;
  const Attempt attempt{&resource, kube::key_of(write.object), std::string(kube::version_of(write.object)),
                        write.description, write.purpose};
  kube::Client::Done done = begin_request(key, unit, [this, key, attempt](Unit& writer, kube::Reply reply) {
    on_reply(key, writer, attempt, std::move(reply));
  });
  switch (write.verb) {
    case Write::Verb::Create: client_->create(resource, write.object, std::move(done)); break;
    case Write::Verb::Update: client_->update(resource, write.object, std::move(done)); break;
    case Write::Verb::UpdateStatus: client_->update_status(resource, write.object, std::move(done)); break;
    case Write::Verb::Delete: client_->remove(resource, write.object, std::move(done)); break;
  }
}

kube::Client::Done Reconciler::begin_request(const std::string& key, Unit& unit,
                                             std::function<void(Unit&, kube::Reply)> handle) {
  unit.has_request_in_flight = true;
  ++requests_in_flight_;
  return [this, key, &unit, handle = std::move(handle)](kube::Reply reply) {
    unit.has_request_in_flight = false;
    --requests_in_flight_;
    handle(unit, std::move(reply));
    to_observe_.push(key);
  };
}

void Reconciler::on_reply(const std::string& key, Unit& unit, const Attempt& attempt, kube::Reply reply) {
  kube::Cache& cache = cache_of(*attempt.resource);
  const Outcome outcome = reply.outcome;
  if (outcome == Outcome::Ok) {
    log::info("{}: {}", key, attempt.description);
    if (reply.body["kind"].text() == attempt.resource->kind) cache.learn(std::move(reply.body));
  } else {
    unit.explained.reset();
  }

  const Value* target = cache.find(attempt.target);
  if (const std::string_view version = target ? kube::version_of(*target) : ""; version != attempt.version) {
    // Whatever became of the write, there is a newer state to plan from.
    if (outcome == Outcome::Ok) unit.backoff.reset();
    return;
  }
  // Planning again now would give the same write. After a conflict, the watch will bring the newer state.
  const Clock::time_point now = Clock::now();
  unit.paused_until = now + unit.backoff.next();
  unit.awaits_event = outcome == Outcome::Ok || outcome == Outcome::Conflict || outcome == Outcome::NotFound;
  if (outcome == Outcome::Ok || outcome == Outcome::Conflict) return;
  // An object that was just deleted is no news. One that keeps being not found lacks a subresource.
  if (outcome == Outcome::NotFound && unit.paused_until < now + 1s) return;

  log::warning("{}: cannot {}: {}", key, attempt.description, reply.message);
  if (outcome == Outcome::Unknown) unit.in_doubt_until = now + kube::request_timeout;
  if (attempt.purpose == Write::Purpose::Start && outcome == Outcome::Invalid)
    unit.start_refusal = reply.message;
  if (attempt.purpose == Write::Purpose::Reserve && now >= unit.in_doubt_until) {
    bookkeeper_.revoke(key);
    unit.has_lost_grant = true;
  }
}

}  // namespace kueuec::controller
