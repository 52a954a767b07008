#pragma once

#include "runtime/controller/jobs/job_kind.h"

namespace kueuec::controller {

/// A kind that cannot be suspended. Its templates are marked, so that its pods are gated when they are made.
class PodMaker : public JobKind {
 public:
  using JobKind::JobKind;

  Value template_for_workload(Value pod_template) const override {
    return only_spec_of(std::move(pod_template));
  }
  void hold(Value& job) const override;
  bool may_run(const Value& job) const override { return job["status"]["readyReplicas"].integer() > 0; }
  std::string objection_to_edit(const Value& job, const Value& old) const override;

 protected:
  /// What else the template at that position needs. `labels` are the job's.
  virtual void mark(Value& /*pod_template*/, std::size_t /*position*/, const Value& /*labels*/) const {}
  static void copy_queue_labels(const Value& labels, Value& pod_template);
};

}  // namespace kueuec::controller
