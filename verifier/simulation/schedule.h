#pragma once

// When victims stop, and when inadmissible workloads are requeued. A cluster leaves both open. A schedule
// fixes them by a rule, so that a run is determined by its script, and a state that recurs is a loop.

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/scenario/cluster.h"

namespace kueuec::verifier {

enum class JobId : std::uint32_t {};

struct Schedule {
  enum class Stops : std::uint8_t {
    /// Together, before the next cycle.
    AtOnce,
    /// One after another, and all within the second that Kueue takes to requeue.
    InQuickSuccession,
    /// One after another, seconds apart.
    OneByOne,
  };

  Stops stops = Stops::AtOnce;
  /// For how many cycles a requeue is put off. Where victims are slow, any number but zero puts it off until
  /// the scheduler is idle.
  std::uint8_t requeue_delay = 0;

  bool has_slow_victims() const { return stops != Stops::AtOnce; }
  bool is_instant() const { return !has_slow_victims() && requeue_delay == 0; }
};

/// What the environment does next: one step of a scenario.
struct Phase {
  Instant at;
  std::vector<JobId> stop;
  /// Otherwise `run: hold`.
  bool is_one_cycle = false;
  Requeue requeue = Requeue::Prompt;
};

/// Plays the part of the job controllers and of Kueue's timers, by a schedule that is not instant. It is
/// fair: each victim stops, and each requeue comes.
class Environment {
 public:
  struct Victim {
    JobId job;
    std::uint8_t stop_delay;
  };

  explicit Environment(Schedule schedule = {}) : schedule_(schedule) {}

  void note_eviction(JobId job, std::uint8_t stop_delay);
  void note_finish(JobId job);
  /// Those that have not stopped yet.
  const std::vector<Victim>& victims() const { return victims_; }

  /// The phase in which the scheduler sees new events.
  Phase first_phase(const Engine& engine, Instant now);
  /// Nothing once the cluster is at rest for good.
  std::optional<Phase> next_phase(const Engine& engine, Instant now);

  /// Of all that decides its later phases, apart from the engine.
  std::uint64_t digest() const;

 private:
  Phase one_cycle(const Engine& engine, Instant at);
  Phase hold(Instant at, std::vector<JobId> stop) const;
  std::vector<JobId> take_next_victims();

  Schedule schedule_;
  std::vector<Victim> victims_;
  /// So many of the last were evicted in the present phase.
  std::ptrdiff_t new_victims_ = 0;
  std::uint8_t cycles_overdue_ = 0;
};

}  // namespace kueuec::verifier
