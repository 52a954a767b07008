#pragma once

// Kueue's metrics of workloads and queues, under its names.

#include "runtime/controller/operations/metrics.h"
#include "runtime/controller/policy/queue_status.h"
#include "runtime/controller/settings.h"
#include "runtime/controller/workloads/bookkeeper.h"

namespace kueuec::controller {

class QueueMetrics {
 public:
  /// With null, nothing is measured.
  QueueMetrics(Metrics* metrics, const Settings& settings, Bookkeeper& bookkeeper)
      : metrics_(metrics), settings_(&settings), bookkeeper_(&bookkeeper) {}

  void note_cycle(const Round& round, Clock::duration time);
  void note_preemption(const Round::Ousting& ousting);
  void note_change(const Situation& situation, Standing before, Standing after);
  void drop_removed_queues();

  /// The gauges, for one scrape.
  void show(const QueueSurvey& survey);

 private:
  bool is_measured(std::string_view namespace_name, std::string_view local_queue) const;
  void show_queue(QueueId queue, const QueueSurvey& survey, std::int64_t ready);
  void show_resources(QueueId queue, const Figures& figures);
  void show_local_queue(const Table::LocalQueue& route, const QueueSurvey& survey, std::int64_t ready);
  void show_cohort(QuotaNodeId cohort, const QueueSurvey& survey);

  Metrics* metrics_;
  const Settings* settings_;
  Bookkeeper* bookkeeper_;
};

}  // namespace kueuec::controller
