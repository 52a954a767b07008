#include "runtime/controller/multikueue/remote_client.h"

#include <algorithm>
#include <ranges>

#include "runtime/log/log.h"

namespace kueuec::controller {
namespace {

using kube::Outcome;

constexpr std::size_t max_requests = 16;

}  // namespace

RemoteClient::RemoteClient(std::string worker, kube::ClusterAccess access, kube::EventLoop& host,
                           const Settings& settings, Changed changed)
    : worker_(std::move(worker)),
      settings_(&settings),
      changed_(std::move(changed)),
      loop_(std::move(access), host),
      workloads_(client_, ours(api::workloads),
                 {[this](kube::Change, const Value& copy) { changed_(kube::key_of(copy)); },
                  std::bind_front(&RemoteClient::fail, this)}) {
  for (const SharedKind& kind : settings.kinds) {
    if (!kind->can_be_dispatched()) continue;
    Jobs& jobs = jobs_.emplace_back(kind.get());
    const auto failed = [this, &jobs](const kube::Reply& reply) {
      // A worker need not run every kind that its manager does.
      jobs.is_denied = !jobs.cache->is_filled() &&
                       (reply.outcome == Outcome::NotFound || reply.outcome == Outcome::Refused);
      if (!jobs.is_denied) fail(reply);
    };
    kube::Selection selection = ours(kind->resource());
    // Each of many workers lacks most of the default kinds.
    if (!settings.are_kinds_listed) selection.longest_backoff = std::chrono::minutes(1);
    jobs.cache.emplace(
        client_, std::move(selection),
        kube::Cache::Listener{std::bind_front(&RemoteClient::on_job, this, std::cref(jobs)), failed});
  }
}

kube::Selection RemoteClient::ours(const kube::Resource& resource) const {
  kube::Selection selection(resource);
  selection.labels = fmt::format("{}={}", api::origin_label, settings_->dispatch.origin);
  return selection;
}

void RemoteClient::fail(const kube::Reply& reply) {
  if (failure_.empty()) failure_ = reply.message.empty() ? "it does not answer" : reply.message;
}

bool RemoteClient::is_filled() const {
  return workloads_.is_filled() && std::ranges::all_of(jobs_, [](const Jobs& jobs) {
           return jobs.is_denied || jobs.cache->is_filled();
         });
}

bool RemoteClient::serves(const JobKind& kind) const {
  const auto jobs = std::ranges::find(jobs_, &kind, &Jobs::kind);
  return jobs == jobs_.end() || jobs->cache->is_filled();
}

std::ptrdiff_t RemoteClient::count_served_kinds() const {
  return std::ranges::count_if(jobs_, [](const Jobs& jobs) { return jobs.cache->is_filled(); });
}

void RemoteClient::on_job(const Jobs& jobs, kube::Change change, const Value& job) {
  // An operator may copy a job's labels to what it makes of it.
  if (prebuilt_workload_of(job).empty() || kube::has_owner(job)) return;
  const std::string key = kube::key_of(kube::namespace_of(job), prebuilt_workload_of(job));
  auto& known = jobs_of_[key];
  known.emplace(&jobs, kube::key_of(job));
  if (change == kube::Change::Removed) known.erase({&jobs, kube::key_of(job)});
  if (known.empty()) jobs_of_.erase(key);
  changed_(key);
}

void RemoteClient::show(const std::string& key, RemoteWorkload& remote) const {
  remote.copy = workloads_.find(key);
  if (const auto known = jobs_of_.find(key); known != jobs_of_.end()) {
    for (const auto& [jobs, name] : known->second) {
      if (kube::Object job = jobs->cache->find(name)) remote.jobs.push_back(std::move(job));
    }
  }
  if (const auto retry = retries_.find(key); retry != retries_.end()) {
    remote.is_changing = retry->second.requests > 0;
    remote.refusal = retry->second.refusal;
  }
}

std::set<std::string> RemoteClient::keys() const {
  std::set<std::string> keys(std::from_range, workloads_.keys());
  keys.insert_range(std::views::keys(jobs_of_));
  return keys;
}

void RemoteClient::send(const std::string& key, std::vector<Write> writes) {
  const auto known = retries_.find(key);
  if (known != retries_.end() && (known->second.requests > 0 || known->second.is_resting)) return;
  if (writes.empty()) {
    retries_.erase(key);
    return;
  }
  if (requests_in_flight_ >= max_requests) {
    deferred_.push(key);
    return;
  }
  RetryState& retry = retries_[key];
  retry.has_failed = false;
  for (Write& write : writes | std::views::take(max_requests)) {
    ++retry.requests;
    ++requests_in_flight_;
    const auto sent = std::make_shared<const Write>(std::move(write));
    controller::send(*sent, client_, [this, key, sent](kube::Reply reply) {
      if (sent->verb == Write::Verb::Create && reply.outcome == Outcome::Conflict) {
        check_existing(key, sent, std::move(reply));
      } else {
        on_reply(key, *sent, std::move(reply));
      }
    });
  }
}

kube::Cache& RemoteClient::cache_of(const kube::Resource& resource) {
  const auto jobs = std::ranges::find(jobs_, &resource, [](const Jobs& it) { return &it.kind->resource(); });
  return jobs == jobs_.end() ? workloads_ : *jobs->cache;
}

/// What is in the way may come from an earlier attempt, which landed late and is still to be seen.
void RemoteClient::check_existing(const std::string& key, const std::shared_ptr<const Write>& creation,
                                  kube::Reply conflict) {
  const Value& object = creation->object;
  client_.get(*creation->resource, kube::namespace_of(object), kube::name_of(object),
              [this, key, creation, conflict = std::move(conflict)](const kube::Reply& found) {
                // One with an owner would not be shown, and its creation would be sent for ever.
                const bool is_ours =
                    found.ok() &&
                    kube::label_of(found.body, api::origin_label) == settings_->dispatch.origin &&
                    prebuilt_workload_of(found.body) == prebuilt_workload_of(creation->object) &&
                    !kube::has_owner(found.body);
                const bool is_refusal = !is_ours && found.outcome != Outcome::Unknown;
                on_reply(key, *creation, is_refusal ? conflict : found);
              });
}

void RemoteClient::on_reply(const std::string& key, const Write& write, kube::Reply reply) {
  RetryState& retry = retries_.at(key);
  --requests_in_flight_;
  const bool is_creation = write.verb == Write::Verb::Create;
  const bool is_stale =
      !is_creation && (reply.outcome == Outcome::Conflict || reply.outcome == Outcome::NotFound);
  retry.has_failed |= !reply.ok();
  if (reply.ok()) {
    log::info({api::workloads.kind, key}, "on the worker {}: {}", worker_, write.description);
    if (reply.body["kind"].text() == write.resource->kind)
      cache_of(*write.resource).learn(std::move(reply.body));
  } else if (reply.outcome == Outcome::Unknown && reply.body.is_null()) {
    // Only reading the worker again shows what became of it.
    fail(reply);
  } else if (!is_stale && std::exchange(retry.refusal, reply.message) != reply.message) {
    log::warning({api::workloads.kind, key}, "on the worker {}: cannot {}: {}", worker_, write.description,
                 reply.message);
  }
  if (!deferred_.empty()) changed_(deferred_.pop());
  // Those that no longer want their turn would otherwise keep the rest waiting.
  while (requests_in_flight_ == 0 && !deferred_.empty()) changed_(deferred_.pop());
  if (--retry.requests > 0) return;

  changed_(key);
  // The reply to a deletion need not show it, so the watch is given a moment to.
  if (!retry.has_failed && (is_creation || write.verb == Write::Verb::Update)) {
    retries_.erase(key);
    return;
  }
  retry.is_resting = true;
  loop_.after(retry.backoff.next(), [this, key] {
    retries_.at(key).is_resting = false;
    changed_(key);
  });
}

void RemoteClient::probe() {
  if (std::exchange(is_probing_, true)) return;
  client_.list(ours(api::workloads.metadata_only()), 1, "", [this](const kube::Reply& reply) {
    is_probing_ = false;
    if (!reply.ok()) fail(reply);
  });
}

}  // namespace kueuec::controller
