#include "runtime/controller/leader.h"

#include <algorithm>

#include "compiler/base/text.h"
#include "runtime/controller/operations/log.h"

namespace kueuec::controller {

using namespace std::chrono_literals;

Leader::Leader(Watches& watches, const Partners& partners, std::string identity)
    : partners_(partners),
      events_(watches.client(), std::move(identity), Allowance(last_urgent_write_)),
      metrics_(partners.metrics, *partners.settings, bookkeeper_),
      survey_(bookkeeper_, tally_, *partners.source),
      reconciler_(watches, {partners.settings, partners.jurisdiction, &bookkeeper_, &tally_, &events_,
                            &metrics_, partners.fence, &last_urgent_write_}),
      steward_(watches.client(), *partners.source, bookkeeper_, reconciler_.roster(), tally_, survey_,
               events_, Allowance(last_urgent_write_)) {}

void Leader::set_policy(std::shared_ptr<const Policy> policy) {
  bookkeeper_.set_policy(std::move(policy));
  const Table& table = bookkeeper_.table();
  log::info("the policy has {} and {}", count_of(table.queues.size(), "ClusterQueue"),
            count_of(table.local_queues.size(), "LocalQueue"));
  report_limits();
  survey_.follow_table();
  metrics_.drop_removed_queues();
  reconciler_.review_all();
  steward_.review_all();

  if (!table.usage_accounting) {
    next_sample_.reset();
  } else if (!next_sample_) {
    recall_past_usage();
    next_sample_ = Clock::now();
  }
}

void Leader::set_namespace(const std::string& name, Labels labels) {
  bookkeeper_.set_namespace(name, std::move(labels));
  reconciler_.review_namespace(name);
  steward_.review_namespace(name);
}

Clock::duration Leader::advance() {
  // The reconciler goes first: it brings the tally up to date, by which the steward deletes queues.
  const Clock::duration reconciler_rest = reconciler_.advance();
  const Clock::duration sample_rest = sample_usage();
  const Clock::duration steward_rest = steward_.advance();
  return std::min({reconciler_rest, sample_rest, steward_rest, events_.advance()});
}

void Leader::show_metrics() {
  metrics_.show(survey_);
  partners_.metrics->show(
      {"kueuec_events_lost_total", "Events that were shed under load, or that the server did not take."}, {},
      static_cast<double>(events_.lost()));
}

void Leader::report_limits() {
  const Table& table = bookkeeper_.table();
  std::vector<std::string> limits;
  for (const QueueId id : table.queues.ids()) {
    for (const Table::Fault& fault : table.queues[id].faults)
      limits.push_back(fmt::format("ClusterQueue {} admits nothing: {}", table.name_of(id), describe(fault)));
  }
  std::ranges::sort(limits);
  for (const std::string& limit : limits) {
    if (!std::ranges::binary_search(limits_, limit)) log::warning("{}", limit);
  }
  limits_ = std::move(limits);
}

void Leader::recall_past_usage() {
  const kube::Cache& cache = partners_.source->cache_of(api::local_queues);
  for (const std::string& key : cache.keys()) {
    const kube::Object queue = cache.find(key);
    Diagnostics ignored;
    const Field past((*queue)["status"]["fairSharing"]["admissionFairSharingStatus"], "status", ignored);
    if (const std::optional<Instant> as_of = past["lastUpdate"].instant())
      bookkeeper_.engine().set_past_usage(kube::namespace_in(key), kube::name_in(key),
                                          past["consumedResources"].resources(), *as_of);
  }
}

Clock::duration Leader::sample_usage() {
  if (!next_sample_) return until_woken;
  if (const Clock::duration rest = *next_sample_ - Clock::now(); rest > 0s) return rest;
  const std::chrono::nanoseconds interval(bookkeeper_.table().usage_accounting->sampling_interval.nanos);
  next_sample_ = Clock::now() + std::clamp<Clock::duration>(interval, 1s, 24h);
  bookkeeper_.engine().sample_usage(wall_time());
  survey_.note_sample(wall_time());
  steward_.review(api::local_queues);
  // The engine may now have something to decide.
  return 0s;
}

}  // namespace kueuec::controller
