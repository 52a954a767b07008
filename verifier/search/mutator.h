#pragma once

// Short scripts in a form that is cheap to vary.

#include <memory>
#include <span>
#include <vector>

#include "verifier/search/random.h"
#include "verifier/simulation/dry_run.h"

namespace kueuec::verifier {

/// What a job is made from.
struct JobParameters {
  struct Pods {
    std::map<FlavorResource, Amount> amounts;
    /// Otherwise they take any flavor.
    bool is_tied = true;
    /// There is a pod for each round unit of the first amount, and the job can start with one of them.
    bool is_elastic = false;
  };

  QueueId queue;
  /// The rest is for a job that is made up.
  const Sample* sample = nullptr;
  std::int32_t priority = 0;
  std::vector<Pods> pod_sets;
};

struct GeneratedJob {
  GeneratedJob(const VerificationContext& context, JobParameters made_from);

  JobParameters parameters;
  PreparedJob prepared;
};

struct Event {
  /// What the next event waits for.
  enum class Pause : std::uint8_t {
    /// It comes at the same moment.
    None,
    /// The scheduler, but not slow victims.
    UntilIdle,
    UntilRest,
  };

  /// Null if a job ends instead.
  std::shared_ptr<const GeneratedJob> arrives;
  /// How many copies arrive, or which of the jobs so far ends.
  std::size_t number = 1;
  Pause pause = Pause::UntilRest;
  /// For those that arrive.
  std::uint8_t stop_delay = 0;
  /// Of the job that ends, only one pod does, in this pod set.
  std::optional<std::uint8_t> pod_set;
};

using Events = std::vector<Event>;
inline constexpr std::size_t max_events = 10;

struct TestCase {
  Events events;
  Schedule schedule;
};

/// A round amount of which the quota is a few. Finer differences seldom change what happens.
Amount grain_of(const Table& table, const Table::Slot& slot);

/// Makes up test cases for a few queues, in sizes at which the policy's numbers make a difference, and varies
/// them.
class Mutator {
 public:
  enum class JobKinds : std::uint8_t {
    Samples,
    Ordinary,
    /// Also jobs that ask for zero of something.
    Zeros,
    SeveralPodSets,
    /// Also jobs that accept partial admission.
    Elastic,
  };

  Mutator(const VerificationContext& context, std::span<const QueueId> queues, Random& random);

  TestCase invent(JobKinds kinds);
  TestCase vary(TestCase test_case, JobKinds kinds);

 private:
  void change(Events& events);
  void change(JobParameters& parameters, const Events& events);
  void swap_queues(Events& events, QueueId a, QueueId b);
  Event new_arrival(const Events& events);
  JobParameters new_parameters(QueueId queue, const Events& events);
  JobParameters::Pods new_pods(QueueId queue, const Events& events);
  FlavorResource flavor_resource_for(QueueId queue, const Events& events);
  void ask_for(FlavorResource flavor_resource, QueueId queue, JobParameters::Pods& pods,
               const Events& events);
  Amount amount_for(QueueId queue, FlavorResource flavor_resource, const Events& events);
  bool may_have(JobKinds kinds, QueueId queue) const;
  Schedule new_schedule();
  Event::Pause new_pause();
  Event new_ending();

  const VerificationContext& context_;
  const Table& table_;
  std::span<const QueueId> queues_;
  Random& random_;
  JobKinds kinds_ = JobKinds::Ordinary;
  std::vector<std::int32_t> priorities_;
  std::map<const Sample*, std::shared_ptr<const GeneratedJob>> sample_jobs_;
  std::vector<const Sample*> samples_;
};

}  // namespace kueuec::verifier
