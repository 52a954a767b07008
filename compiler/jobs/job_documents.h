#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/jobs/job.h"
#include "compiler/policy/policy.h"

namespace kueuec {

/// Manifests of jobs. They are read once all are known, since what one asks for can depend on others: its
/// kind's description, its runtime, its owner, or the rest of its pod group.
class JobDocuments {
 public:
  /// Whether a job without a queue label counts.
  enum class Unlabelled : bool { PassOver, Keep };

  struct Job {
    Value manifest;
    bool is_context = false;
    /// As a Workload's.
    std::vector<std::string> frameworks;
  };

  explicit JobDocuments(Unlabelled unlabelled = Unlabelled::PassOver) : unlabelled_(unlabelled) {}

  /// Returns whether the document is a job, or says something about jobs.
  bool add(const Value& document);
  void add_all(JobDocuments more, bool are_context);
  /// Takes the descriptions and the runtimes, and none of the jobs.
  void learn_from(const JobDocuments& other) { references_.append_range(other.references_); }
  /// The jobs that name no queue, and the DaemonSets.
  std::span<const Job> passed_over() const { return passed_over_; }
  bool empty() const { return jobs_.empty() && references_.empty(); }

  /// One for each Workload that would be made, or for one of each lot that are all alike. A queued object
  /// whose pods cannot be told gives one that is `unmodelled`.
  std::vector<Workload> read(Diagnostics& diagnostics) const;
  /// The same for the jobs that were passed over, and that Kueue takes up under `policy` all the same.
  std::vector<Workload> read_unlabelled(const Policy& policy, Diagnostics& diagnostics) const;

 private:
  std::vector<KindDescription> read_kinds(Diagnostics& diagnostics) const;
  const Value& find_companion(const CompanionName& name) const;
  std::optional<Workload> read_one(const Job& document, std::span<const KindDescription> further_kinds,
                                   Diagnostics& diagnostics) const;

  Unlabelled unlabelled_;
  std::vector<Job> jobs_;
  std::vector<Job> passed_over_;
  std::vector<Value> references_;
};

}  // namespace kueuec
