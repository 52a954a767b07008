#pragma once

#include "runtime/controller/config/managed_jobs_filter.h"
#include "runtime/controller/webhooks/job_lookup.h"

namespace kueuec::controller {

/// What the mutating webhook makes of jobs. Any thread may ask.
class JobDefaulter {
 public:
  JobDefaulter(kube::Client& client, const Settings& settings, const ManagedJobsFilter& managed_jobs)
      : settings_(&settings), managed_jobs_(&managed_jobs), lookup_(client, settings) {}

  /// A job as it should be stored: in the default queue if it is new and names none and, if it is queued and
  /// not admitted, held back in the way of its kind. `old` is null for a new one.
  std::expected<Value, std::string> defaulted(const JobKind& kind, Value job, const Value& old) const;

 private:
  bool is_ours(const JobKind& kind, const Value& job) const;
  std::expected<bool, std::string> is_queued_itself(const Value& job) const;
  std::expected<Value, std::string> held_unless_admitted(const JobKind& kind, Value job) const;

  const Settings* settings_;
  const ManagedJobsFilter* managed_jobs_;
  JobLookup lookup_;
};

}  // namespace kueuec::controller
