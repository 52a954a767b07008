#pragma once

#include <string>

#include "runtime/controller/config/settings.h"
#include "runtime/kube/lease.h"

namespace kueuec::controller {

/// One that no other process has ever had.
std::string new_identity();

/// One replica's part in leader election, from when it is made.
class Election {
 public:
  Election(kube::Client& client, const Settings& settings, std::string identity);

  kube::Lease& lease() { return lease_; }
  bool is_won() const { return lease_.state() == kube::Lease::State::Held; }
  /// Another has led since we did, or we have stepped down.
  bool is_over() const { return lease_.state() == kube::Lease::State::Lost; }
  /// For the leader: `is_won`, with a line in the log whenever that changes.
  bool may_write();
  /// Why this replica cannot take part at all, if it cannot.
  const std::string& failure() const { return failure_; }

 private:
  void on_failure(const kube::Reply& reply);
  std::string key() const { return kube::key_of(terms_.namespace_name, terms_.name); }

  kube::Client* client_;
  kube::LeaseTerms terms_;
  kube::Lease lease_;
  bool could_write_ = true;
  std::string failure_;
};

}  // namespace kueuec::controller
