#pragma once

#include <deque>
#include <expected>
#include <string>
#include <vector>

#include "verifier/context/context.h"

namespace kueuec::verifier {

inline constexpr std::string_view how_to_give_workers =
    "give the policy of each MultiKueue worker with `--worker NAME=PATH`";

/// The workers of a MultiKueue manager, each as a context to which the manager's samples are submitted.
class WorkerContexts {
 public:
  class Cluster {
   public:
    Cluster(const Worker& worker, const VerificationContext& manager);

    const std::string& name() const { return name_; }
    const VerificationContext& context() const { return context_; }
    /// The queue that gets the copies of a LocalQueue's workloads. The error completes "the worker ...".
    std::expected<QueueId, Label> destination_of(const LocalQueue& route) const;
    /// Whether a queue admits workloads however much of the resource they ask for.
    bool lets_pass(QueueId queue, std::string_view resource) const;

   private:
    std::string name_;
    Policy policy_;
    VerificationContext context_;
  };

  /// Where one queue's workloads go.
  struct Targets {
    std::vector<const Cluster*> given;
    /// Why there may be more, if so.
    std::string doubt;
  };

  explicit WorkerContexts(const VerificationContext& manager);

  const std::deque<Cluster>& clusters() const { return clusters_; }
  /// Nothing for a queue that has no MultiKueue check.
  std::optional<Targets> targets_of(QueueId queue) const;

 private:
  const VerificationContext& manager_;
  std::deque<Cluster> clusters_;
};

}  // namespace kueuec::verifier
