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
  /// Null if a job ends instead.
  std::shared_ptr<const GeneratedJob> arrives;
  /// How many copies arrive, or which of the jobs so far ends.
  std::size_t number = 1;
  /// Otherwise the next event is at the same moment.
  bool settles = true;
};

using TestCase = std::vector<Event>;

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
    /// Also jobs of two pod sets, which no proof is about unless they are samples.
    TwoPodSets,
  };

  Mutator(const VerificationContext& context, std::span<const QueueId> queues, Random& random);

  TestCase invent(JobKinds kinds);
  TestCase vary(TestCase test_case, JobKinds kinds);

 private:
  void change(TestCase& test_case);
  void change(JobParameters& parameters, const TestCase& test_case);
  void swap_queues(TestCase& test_case, QueueId a, QueueId b);
  Event new_arrival(const TestCase& test_case);
  JobParameters new_parameters(QueueId queue, const TestCase& test_case);
  JobParameters::Pods new_pods(QueueId queue, const TestCase& test_case);
  FlavorResource flavor_resource_for(QueueId queue, const TestCase& test_case);
  void ask_for(FlavorResource flavor_resource, QueueId queue, JobParameters::Pods& pods,
               const TestCase& test_case);
  Amount amount_for(QueueId queue, FlavorResource flavor_resource, const TestCase& test_case);
  bool may_have_two_pod_sets(QueueId queue) const;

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
