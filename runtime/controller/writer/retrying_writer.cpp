#include "runtime/controller/writer/retrying_writer.h"

#include "runtime/log/log.h"

namespace kueuec::controller {

bool RetryingWriter::is_busy_with(const kube::Resource& kind, const std::string& key) const {
  const auto known = retries_.find({&kind, key});
  return known != retries_.end() && known->second.is_busy;
}

void RetryingWriter::send(Write write, kube::Cache& cache, kube::Clock::duration rest) {
  const Name name{write.resource, kube::key_of(write.object)};
  retries_[name].is_busy = true;
  ++requests_in_flight_;
  const auto sent = std::make_shared<Write>(std::move(write));
  controller::send(*sent, *client_, [this, name, sent, &cache, rest](kube::Reply reply) {
    --requests_in_flight_;
    // The server may undo a change by its defaults. Writing it again at once would never end.
    const bool has_effect = reply.ok() && (sent->verb == Write::Verb::Delete ||
                                           kube::version_of(reply.body) != kube::version_of(sent->object));
    const kube::Clock::duration pause = has_effect ? rest : on_failure(name, *sent, reply);
    if (has_effect) {
      if (!sent->description.empty()) log::info({name.first->kind, name.second}, "{}", sent->description);
      for (kube::Event& event : sent->events) events_->raise(std::move(event));
      if (reply.body["kind"].text() == name.first->kind && !cache.resource().is_metadata_only)
        cache.learn(std::move(reply.body));
    }
    client_->loop().after(pause, [this, name, has_effect] {
      retries_[name].is_busy = false;
      if (has_effect) retries_.erase(name);
      look_again_(*name.first, name.second);
    });
  });
}

kube::Clock::duration RetryingWriter::on_failure(const Name& name, const Write& write,
                                                 const kube::Reply& reply) {
  RetryState& retry = retries_[name];
  // These say only that the cache is behind.
  const bool is_stale = reply.outcome == kube::Outcome::Conflict ||
                        (reply.outcome == kube::Outcome::NotFound && write.verb != Write::Verb::Create);
  if (!is_stale && std::exchange(retry.last_failure, reply.message) != reply.message && !reply.ok()) {
    log::warning({name.first->kind, name.second}, "cannot {}: {}",
                 write.description.empty() ? "write its status" : write.description, reply.message);
  }
  return retry.backoff.next();
}

}  // namespace kueuec::controller
