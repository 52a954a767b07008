#include "verifier/search/seeds.h"

namespace kueuec::verifier {
namespace {

constexpr std::int32_t low = 0;
constexpr std::int32_t middle = 100;
constexpr std::int32_t high = 200;
constexpr std::int32_t top = 300;

constexpr std::size_t max_seeds = 400;

/// An owner, whose job is the one that suffers, and a rival, with two flavor resources that both have.
class SeedBuilder {
 public:
  SeedBuilder(const VerificationContext& context, QueueId owner, QueueId rival, FlavorResource x,
              FlavorResource y)
      : context_(context), table_(context.table()), owner_(owner), rival_(rival), x_(x), y_(y) {}

  /// Each queue has a job that borrows, and that evicts a smaller one of its own queue to get in. Each of
  /// those reclaims from the other queue's borrower.
  TestCase crossed_borrowers() const {
    const Amount most_of_y = nominal(owner_, y_) - grain(owner_, y_);
    return {
        job(owner_, top, {{x_, all_but(owner_, x_, lent(rival_, x_))}}), job(owner_, low, {{y_, most_of_y}}),
        job(rival_, low, {{x_, nominal(rival_, x_)}}),
        job(rival_, high, {{x_, grain(rival_, x_)}, {y_, all_but(rival_, y_, most_of_y - kept(owner_, y_))}}),
        job(owner_, high, {{x_, std::min(grain(owner_, x_), grain(rival_, x_))}, {y_, grain(owner_, y_)}})};
  }

  /// A head that is short of `y` is woken by each eviction, and reserves a little `x`. The owner's job then
  /// fails its recheck, and its victim, which needs less, gets back in.
  TestCase woken_reservation(QueueId reserver) const {
    const Amount little = std::min(grain(rival_, x_), grain(reserver, x_));
    return {job(rival_, high, {{x_, all_but(rival_, x_, lent(owner_, x_))}, {y_, all_but(rival_, y_, {})}}),
            job(rival_, low, {{x_, little}}),
            job(reserver, top, {{x_, little + kept(reserver, x_)}, {y_, nominal(reserver, y_)}}),
            job(owner_, middle, {{x_, nominal(owner_, x_)}})};
  }

  /// The owner's job fits until a neighbour's, which is within its quota too and arrives with it, has been
  /// served. If the borrower is out of the neighbour's reach, the neighbour reserves instead.
  TestCase overtaken(QueueId neighbour, std::int32_t borrower) const {
    return {job(rival_, borrower, {{x_, all_but(rival_, x_, lent(owner_, x_))}}),
            job(neighbour, high, {{x_, nominal(neighbour, x_)}}, false),
            job(owner_, low, {{x_, nominal(owner_, x_)}})};
  }

  /// A job's first pod set leaves its first flavor to the second only while that has to preempt. Once there
  /// is room, it takes some, and the victim gets back in.
  TestCase own_way(QueueId victim) const {
    TestCase test_case = {job(rival_, high, {{x_, all_but(rival_, x_, lent(owner_, x_))}}),
                          job(victim, low, {{x_, grain(victim, x_)}})};
    const JobParameters parameters{
        owner_, nullptr, middle, {{{{x_, grain(owner_, x_)}}, false}, {{{x_, nominal(owner_, x_)}}}}};
    test_case.push_back({std::make_shared<GeneratedJob>(context_, parameters)});
    return test_case;
  }

  /// Each queue's large job takes the room that the other's leaves, and is then evicted by two small ones in
  /// turn.
  TestCase seesaw() const {
    TestCase test_case;
    for (const QueueId queue : {owner_, rival_}) {
      const Amount small = grain(queue, x_);
      test_case.push_back(job(queue, low, {{x_, small}}));
      test_case.push_back(job(queue, low, {{x_, nominal(queue, x_) - small}}));
    }
    test_case.insert(test_case.begin(),
                     job(rival_, high, {{x_, all_but(rival_, x_, nominal(owner_, x_) - grain(owner_, x_))}}));
    test_case.insert(test_case.begin() + 1,
                     job(owner_, high, {{x_, all_but(owner_, x_, nominal(rival_, x_) - grain(rival_, x_))}}));
    return test_case;
  }

 private:
  const Table::Slot& slot(QueueId queue, FlavorResource flavor_resource) const {
    return table_.slots[table_.find_slot(table_.queues[queue].quota_node, flavor_resource)];
  }
  Amount nominal(QueueId queue, FlavorResource flavor_resource) const {
    return std::min(slot(queue, flavor_resource).total, Amount::largest_request());
  }
  Amount kept(QueueId queue, FlavorResource flavor_resource) const {
    return std::min(slot(queue, flavor_resource).local_quota, nominal(queue, flavor_resource));
  }
  Amount lent(QueueId queue, FlavorResource flavor_resource) const {
    return nominal(queue, flavor_resource) - kept(queue, flavor_resource);
  }
  Amount grain(QueueId queue, FlavorResource flavor_resource) const {
    return grain_of(table_, slot(queue, flavor_resource));
  }

  /// The most that a queue can take and still leave the others `rest`.
  Amount all_but(QueueId queue, FlavorResource flavor_resource, Amount rest) const {
    const Amount pool =
        table_.slots[table_.find_slot(table_.quota_node_of(queue).root, flavor_resource)].total;
    return std::min({pool + kept(queue, flavor_resource) - rest,
                     slot(queue, flavor_resource).potential_available, Amount::largest_request()});
  }

  Event job(QueueId queue, std::int32_t priority, std::map<FlavorResource, Amount> amounts,
            bool settles = true) const {
    for (auto& [flavor_resource, amount] : amounts)
      amount = amount.is_positive() ? amount : grain(queue, flavor_resource);
    return {std::make_shared<GeneratedJob>(context_,
                                           JobParameters{queue, nullptr, priority, {{std::move(amounts)}}}),
            1, settles};
  }

  const VerificationContext& context_;
  const Table& table_;
  QueueId owner_;
  QueueId rival_;
  FlavorResource x_;
  FlavorResource y_;
};

class SeedEnumerator {
 public:
  SeedEnumerator(const VerificationContext& context, std::span<const QueueId> queues, Mutator::JobKinds kinds)
      : context_(context),
        table_(context.table()),
        queues_(std::from_range, queues),
        has_two_pod_sets_(kinds == Mutator::JobKinds::TwoPodSets) {
    std::ranges::sort(queues_);
    queues_.erase(std::ranges::unique(queues_).begin(), queues_.end());
    std::erase_if(queues_, [&](QueueId queue) { return context.traffic(queue).is_narrowed; });
  }

  std::vector<TestCase> run() && {
    for (const QueueId owner : queues_) {
      for (const QueueId rival : queues_) {
        if (rival != owner && summary(rival).borrows) kinds(owner, rival);
      }
    }
    return std::move(test_cases_);
  }

 private:
  const QueueSummary& summary(QueueId queue) const { return context_.traffic(queue).summary; }

  void kinds(QueueId owner, QueueId rival) {
    std::vector<FlavorResource> flavor_resources = flavor_resources_worth_telling(table_, owner);
    std::erase_if(flavor_resources,
                  [&](FlavorResource flavor_resource) { return !context_.can_hold(rival, flavor_resource); });
    for (const FlavorResource x :
         std::span(flavor_resources).first(std::min<std::size_t>(flavor_resources.size(), 3))) {
      const auto goes_with_x = [&](FlavorResource y) {
        const auto in_one_job = [&](QueueId queue) {
          return y.flavor == x.flavor ||
                 table_.queues[queue].group_of(y.resource) != table_.queues[queue].group_of(x.resource);
        };
        return y.resource != x.resource && in_one_job(owner) && in_one_job(rival);
      };
      const auto y = std::ranges::find_if(flavor_resources, goes_with_x);
      if (test_cases_.size() < max_seeds)
        kinds(owner, rival, x, y == flavor_resources.end() ? std::nullopt : std::optional(*y));
    }
  }

  void kinds(QueueId owner, QueueId rival, FlavorResource x, std::optional<FlavorResource> y) {
    const SeedBuilder reproduce(context_, owner, rival, x, y.value_or(x));
    const bool has_choice = groups_with_a_choice(table_.queues[owner]) > 0;
    const bool reclaims = summary(owner).evicts_others;
    if (has_two_pod_sets_) {
      for (const QueueId victim : queues_) {
        if (has_choice && reclaims && context_.traffic(owner).largest.empty() && victim != owner &&
            context_.can_hold(victim, x) && summary(victim).borrows)
          test_cases_.push_back(reproduce.own_way(victim));
      }
      return;
    }
    const bool both_reclaim = reclaims && summary(rival).evicts_others && summary(owner).borrows;
    if (both_reclaim) test_cases_.push_back(reproduce.seesaw());
    if (both_reclaim && y && summary(owner).evicts_own && summary(rival).evicts_own)
      test_cases_.push_back(reproduce.crossed_borrowers());
    for (const QueueId third : queues_) {
      if (third == owner || third == rival || !context_.can_hold(third, x)) continue;
      if (has_choice) test_cases_.push_back(reproduce.overtaken(third, low));
      if (has_choice && summary(third).is_among(Bookers::Reserving))
        test_cases_.push_back(reproduce.overtaken(third, top));
      if (y && context_.can_hold(third, *y) && reclaims && summary(third).is_among(Bookers::Reserving))
        test_cases_.push_back(reproduce.woken_reservation(third));
    }
  }

  const VerificationContext& context_;
  const Table& table_;
  std::vector<QueueId> queues_;
  bool has_two_pod_sets_;
  std::vector<TestCase> test_cases_;
};

}  // namespace

std::vector<TestCase> seeds(const VerificationContext& context, std::span<const QueueId> queues,
                            Mutator::JobKinds kinds) {
  return SeedEnumerator(context, queues, kinds).run();
}

}  // namespace kueuec::verifier
