#include "runtime/controller/manager/election.h"

#include <array>
#include <random>
#include <utility>

#include <unistd.h>

#include "runtime/log/log.h"

namespace kueuec::controller {
namespace {

kube::LeaseTerms lease_terms_of(const Settings& settings) {
  kube::LeaseTerms terms = settings.lease;
  if (terms.namespace_name.empty()) terms.namespace_name = settings.namespace_name;
  return terms;
}

}  // namespace

std::string new_identity() {
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device entropy;
  return fmt::format("{}_{}_{:08x}{:08x}", api::own_name, host.data(), entropy(), entropy());
}

Election::Election(kube::Client& client, const Settings& settings, std::string identity)
    : client_(&client),
      terms_(lease_terms_of(settings)),
      lease_(client, terms_, std::move(identity),
             {std::bind_front(&Election::on_failure, this), [this](std::string_view holder) {
                log::info({kube::leases.kind, key()}, "it is held by {}, so this replica stands by", holder);
              }}) {}

bool Election::may_write() {
  const bool is_held = is_won();
  if (std::exchange(could_write_, is_held) != is_held)
    is_held ? log::info("the Lease is renewed")
            : log::warning("nothing is written until the Lease is renewed");
  return is_held;
}

void Election::on_failure(const kube::Reply& reply) {
  const auto give_up_if_forbidden = [this](const kube::Reply& refusal) {
    if (refusal.body["reason"].text() != "Forbidden" || lease_.has_been_seen()) return false;
    failure_ = fmt::format("cannot take the Lease {}: {}", key(), refusal.message);
    return true;
  };
  if (reply.outcome == kube::Outcome::NotFound) {
    // A controller that is started by hand can be the first thing that the namespace would hold.
    client_->create(api::namespaces, kube::new_object(api::namespaces, "", terms_.namespace_name),
                    give_up_if_forbidden);
  } else if (!give_up_if_forbidden(reply)) {
    log::warning({kube::leases.kind, key()}, "cannot take or renew it: {}", reply.message);
  }
}

}  // namespace kueuec::controller
