#include "runtime/kube/watches.h"

#include <algorithm>
#include <utility>

#include "runtime/log/log.h"

namespace kueuec::kube {

Cache& Watches::add(const Selection& selection, Need need,
                    std::function<void(Change, const Value&)> changed) {
  Watch& watch = watches_.emplace_back(need);
  const auto failed = [this, &watch](const Reply& reply) { on_failure(watch, reply); };
  return watch.cache.emplace(*client_, selection, Cache::Listener{std::move(changed), failed});
}

bool Watches::are_filled() const { return std::ranges::all_of(watches_, &Watch::has_started); }

void Watches::on_failure(Watch& watch, const Reply& reply) {
  const Resource& resource = watch.cache->resource();
  const std::string& server = client_->loop().server();
  const bool is_undefined = reply.outcome == Outcome::NotFound;
  if (is_undefined && watch.need != Need::Required) {
    watch.is_skipped = true;
  } else if (watch.need == Need::IfReadable && !watch.cache->is_filled()) {
    // An API server that has just started fails for a moment, and does not know its roles yet.
    if (Clock::now() > watch.since + std::chrono::seconds(10) && !std::exchange(watch.is_skipped, true))
      log::warning("{} are left alone until they can be listed: {}", resource.str(), reply.message);
  } else if (watch.has_started() || !is_starting_) {
    log::warning("cannot watch {}, and will try again: {}", resource.str(), reply.message);
  } else if (is_undefined) {
    start_failure_ = fmt::format(
        "{} does not serve {} at {}: install Kueue's CustomResourceDefinitions, or those of `kueuec install`",
        server, resource.str(), resource.version);
  } else {
    start_failure_ = fmt::format("cannot list {} at {}: {}", resource.str(), server, reply.message);
  }
}

}  // namespace kueuec::kube
