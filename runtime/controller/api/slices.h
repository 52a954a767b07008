#pragma once

// The Workloads of an elastic job. It grows by a further one, which takes the place of the one that runs.

#include <cstdint>
#include <vector>

#include "runtime/kube/meta/object.h"

namespace kueuec::controller {

enum class SliceRole : std::uint8_t {
  /// The job runs, or waits, under it. So it is with every Workload that is no slice.
  Current,
  /// It waits for the quota that the job needs in order to grow.
  Successor,
  /// Its successor has had quota. From that write on it counts for nothing, whatever it says itself.
  Superseded,
  /// It will never be needed.
  Stale,
  /// The same, and it is over, and the job has no other.
  Last,
};

class Slices {
 public:
  explicit Slices(std::vector<kube::Object> all);

  // Either may be null.
  const kube::Object& current() const { return current_; }
  const kube::Object& successor() const { return successor_; }
  SliceRole role_of(const Value& workload) const;

 private:
  bool is_superseded(const Value& workload) const;
  bool is_candidate(const Value& workload) const;

  std::vector<kube::Object> all_;
  kube::Object current_;
  kube::Object successor_;
};

}  // namespace kueuec::controller
