#pragma once

#include "tests/controller/lab.h"

namespace kueuec::testing {

/// A lab whose controller queues every kind of job, and has its webhooks. Its control plane has a scheduler.
/// The flavor `@` sends pods to the nodes with `pool: @`, and the queue `main` has that many CPUs of it, and
/// lets higher priorities preempt.
class AllKindsLab : public Lab {
 public:
  explicit AllKindsLab(int cpus);

  /// Gives the control plane the other projects' CRDs, if it lacks them. That needs the corpus.
  void define_other_kinds() const;
  /// Creates an object of any kind that is queued, in this lab's namespace and its queue `main`.
  kube::Reply offer(Value manifest);
  /// As the server has it now.
  Value stored(const Value& manifest);
  void set_status(const Value& manifest, std::string_view status);
  void change(const Value& manifest, std::string_view changes);
};

/// The documents of a file in the corpus's `manifests/jobs`.
std::vector<Value> corpus_jobs(std::string_view file);

/// `main:2 worker:3`
std::string pod_sets_of(const Value& workload);

}  // namespace kueuec::testing
