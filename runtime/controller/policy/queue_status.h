#pragma once

// The status of ClusterQueues, LocalQueues and Cohorts.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/controller/conditions.h"
#include "runtime/controller/operations/tally.h"
#include "runtime/controller/policy/policy_source.h"
#include "runtime/controller/workloads/bookkeeper.h"

namespace kueuec::controller {

/// The `Active` condition of a LocalQueue.
StatusCondition activity_of(const Table::LocalQueue& route, const Table& table);

/// Works out what there is to say of each queue.
class QueueSurvey {
 public:
  QueueSurvey(Bookkeeper& bookkeeper, const Tally& tally, const PolicySource& source)
      : bookkeeper_(&bookkeeper), tally_(&tally), source_(&source) {}

  /// The bookkeeper has a new table.
  void follow_table();
  void note_sample(Instant now) { sampled_at_ = now; }

  const Tally& tally() const { return *tally_; }
  /// Those that wait in its LocalQueues, apart from the stopped ones.
  std::int64_t pending_in(std::string_view queue) const;
  bool is_terminating(const std::string& queue) const;

  /// The status that an object should have. For a kind that has none of ours, it is the one that it has.
  Value status_of(const kube::Resource& kind, const Value& object, Instant now) const;

 private:
  const Table& table() const { return bookkeeper_->table(); }
  StatusCondition activity_of_queue(const Value& object) const;
  void describe_queue(const Value& object, Value& status, Instant now) const;
  void describe_local_queue(const Value& object, Value& status, Instant now) const;
  void describe_use(QueueId queue, const Figures& figures, bool shows_borrowing, Value& status) const;
  void describe_share(QuotaNodeId quota_node, Value& status) const;

  Bookkeeper* bookkeeper_;
  const Tally* tally_;
  const PolicySource* source_;
  /// The keys of the open LocalQueues that lead to each name.
  std::map<std::string, std::vector<std::string>, std::less<>> inlets_;
  std::map<std::string, QuotaNodeId, std::less<>> cohorts_;
  std::optional<Instant> sampled_at_;
};

}  // namespace kueuec::controller
