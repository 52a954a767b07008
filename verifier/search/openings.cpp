#include "verifier/search/openings.h"

namespace kueuec::verifier {
namespace {

constexpr std::int32_t low = 0;
constexpr std::int32_t middle = 100;
constexpr std::int32_t high = 200;
constexpr std::int32_t top = 300;

constexpr std::size_t max_openings = 400;

/// An owner, whose job is the one that suffers, and a rival, with two cells that both have.
class Stage {
 public:
  Stage(const World& world, QueueId owner, QueueId rival, Cell x, Cell y)
      : world_(world), table_(world.table()), owner_(owner), rival_(rival), x_(x), y_(y) {}

  /// Each queue has a job that borrows, and that evicts a smaller one of its own queue to get in. Each of
  /// those reclaims from the other queue's borrower.
  Plot crossed_borrowers() const {
    const Amount most_of_y = nominal(owner_, y_) - grain(owner_, y_);
    return {
        job(owner_, top, {{x_, all_but(owner_, x_, lent(rival_, x_))}}), job(owner_, low, {{y_, most_of_y}}),
        job(rival_, low, {{x_, nominal(rival_, x_)}}),
        job(rival_, high, {{x_, grain(rival_, x_)}, {y_, all_but(rival_, y_, most_of_y - kept(owner_, y_))}}),
        job(owner_, high, {{x_, std::min(grain(owner_, x_), grain(rival_, x_))}, {y_, grain(owner_, y_)}})};
  }

  /// A head that is short of `y` is woken by each eviction, and reserves a little `x`. The owner's job then
  /// fails its recheck, and its victim, which needs less, gets back in.
  Plot woken_reservation(QueueId reserver) const {
    const Amount little = std::min(grain(rival_, x_), grain(reserver, x_));
    return {job(rival_, high, {{x_, all_but(rival_, x_, lent(owner_, x_))}, {y_, all_but(rival_, y_, {})}}),
            job(rival_, low, {{x_, little}}),
            job(reserver, top, {{x_, little + kept(reserver, x_)}, {y_, nominal(reserver, y_)}}),
            job(owner_, middle, {{x_, nominal(owner_, x_)}})};
  }

  /// The owner's job fits until a neighbour's, which is within its quota too and arrives with it, has been
  /// served. If the borrower is out of the neighbour's reach, the neighbour reserves instead.
  Plot overtaken(QueueId neighbour, std::int32_t borrower) const {
    return {job(rival_, borrower, {{x_, all_but(rival_, x_, lent(owner_, x_))}}),
            job(neighbour, high, {{x_, nominal(neighbour, x_)}}, false),
            job(owner_, low, {{x_, nominal(owner_, x_)}})};
  }

  /// A job's first pod set leaves its first flavor to the second only while that has to preempt. Once there
  /// is room, it takes some, and the victim gets back in.
  Plot own_way(QueueId victim) const {
    Plot plot = {job(rival_, high, {{x_, all_but(rival_, x_, lent(owner_, x_))}}),
                 job(victim, low, {{x_, grain(victim, x_)}})};
    const Recipe recipe{
        owner_, nullptr, middle, {{{{x_, grain(owner_, x_)}}, false}, {{{x_, nominal(owner_, x_)}}}}};
    plot.push_back({std::make_shared<Role>(world_, recipe)});
    return plot;
  }

  /// Each queue's large job takes the room that the other's leaves, and is then evicted by two small ones in
  /// turn.
  Plot seesaw() const {
    Plot plot;
    for (const QueueId queue : {owner_, rival_}) {
      const Amount small = grain(queue, x_);
      plot.push_back(job(queue, low, {{x_, small}}));
      plot.push_back(job(queue, low, {{x_, nominal(queue, x_) - small}}));
    }
    plot.insert(plot.begin(),
                job(rival_, high, {{x_, all_but(rival_, x_, nominal(owner_, x_) - grain(owner_, x_))}}));
    plot.insert(plot.begin() + 1,
                job(owner_, high, {{x_, all_but(owner_, x_, nominal(rival_, x_) - grain(rival_, x_))}}));
    return plot;
  }

 private:
  const Table::Slot& slot(QueueId queue, Cell cell) const {
    return table_.slots[table_.find_slot(table_.queues[queue].holder, cell)];
  }
  Amount nominal(QueueId queue, Cell cell) const {
    return std::min(slot(queue, cell).total, Amount::largest_request());
  }
  Amount kept(QueueId queue, Cell cell) const {
    return std::min(slot(queue, cell).kept, nominal(queue, cell));
  }
  Amount lent(QueueId queue, Cell cell) const { return nominal(queue, cell) - kept(queue, cell); }
  Amount grain(QueueId queue, Cell cell) const { return grain_of(table_, slot(queue, cell)); }

  /// The most that a queue can take and still leave the others `rest`.
  Amount all_but(QueueId queue, Cell cell, Amount rest) const {
    const Amount pool = table_.slots[table_.find_slot(table_.holder_of(queue).root, cell)].total;
    return std::min({pool + kept(queue, cell) - rest, slot(queue, cell).ceiling, Amount::largest_request()});
  }

  Scene job(QueueId queue, std::int32_t priority, std::map<Cell, Amount> amounts, bool settles = true) const {
    for (auto& [cell, amount] : amounts) amount = amount.is_positive() ? amount : grain(queue, cell);
    return {std::make_shared<Role>(world_, Recipe{queue, nullptr, priority, {{std::move(amounts)}}}), 1,
            settles};
  }

  const World& world_;
  const Table& table_;
  QueueId owner_;
  QueueId rival_;
  Cell x_;
  Cell y_;
};

class Caster {
 public:
  Caster(const World& world, std::span<const QueueId> queues, Playwright::Cast cast)
      : world_(world),
        table_(world.table()),
        queues_(std::from_range, queues),
        has_two_pod_sets_(cast == Playwright::Cast::TwoPodSets) {
    std::ranges::sort(queues_);
    queues_.erase(std::ranges::unique(queues_).begin(), queues_.end());
    std::erase_if(queues_, [&](QueueId queue) { return world.tenancy(queue).is_narrowed; });
  }

  std::vector<Plot> run() && {
    for (const QueueId owner : queues_) {
      for (const QueueId rival : queues_) {
        if (rival != owner && habits(rival).borrows) cast(owner, rival);
      }
    }
    return std::move(plots_);
  }

 private:
  const Habits& habits(QueueId queue) const { return world_.tenancy(queue).habits; }

  void cast(QueueId owner, QueueId rival) {
    std::vector<Cell> cells = cells_worth_telling(table_, owner);
    std::erase_if(cells, [&](Cell cell) { return !world_.can_hold(rival, cell); });
    for (const Cell x : std::span(cells).first(std::min<std::size_t>(cells.size(), 3))) {
      const auto goes_with_x = [&](Cell y) {
        const auto in_one_job = [&](QueueId queue) {
          return y.flavor == x.flavor ||
                 table_.queues[queue].group_of(y.resource) != table_.queues[queue].group_of(x.resource);
        };
        return y.resource != x.resource && in_one_job(owner) && in_one_job(rival);
      };
      const auto y = std::ranges::find_if(cells, goes_with_x);
      if (plots_.size() < max_openings)
        cast(owner, rival, x, y == cells.end() ? std::nullopt : std::optional(*y));
    }
  }

  void cast(QueueId owner, QueueId rival, Cell x, std::optional<Cell> y) {
    const Stage stage(world_, owner, rival, x, y.value_or(x));
    const bool has_choice = groups_with_a_choice(table_.queues[owner]) > 0;
    const bool reclaims = habits(owner).evicts_others;
    if (has_two_pod_sets_) {
      for (const QueueId victim : queues_) {
        if (has_choice && reclaims && world_.tenancy(owner).largest.empty() && victim != owner &&
            world_.can_hold(victim, x) && habits(victim).borrows)
          plots_.push_back(stage.own_way(victim));
      }
      return;
    }
    const bool both_reclaim = reclaims && habits(rival).evicts_others && habits(owner).borrows;
    if (both_reclaim) plots_.push_back(stage.seesaw());
    if (both_reclaim && y && habits(owner).evicts_own && habits(rival).evicts_own)
      plots_.push_back(stage.crossed_borrowers());
    for (const QueueId third : queues_) {
      if (third == owner || third == rival || !world_.can_hold(third, x)) continue;
      if (has_choice) plots_.push_back(stage.overtaken(third, low));
      if (has_choice && habits(third).is_among(Bookers::Reserving))
        plots_.push_back(stage.overtaken(third, top));
      if (y && world_.can_hold(third, *y) && reclaims && habits(third).is_among(Bookers::Reserving))
        plots_.push_back(stage.woken_reservation(third));
    }
  }

  const World& world_;
  const Table& table_;
  std::vector<QueueId> queues_;
  bool has_two_pod_sets_;
  std::vector<Plot> plots_;
};

}  // namespace

std::vector<Plot> openings(const World& world, std::span<const QueueId> queues, Playwright::Cast cast) {
  return Caster(world, queues, cast).run();
}

}  // namespace kueuec::verifier
