#pragma once

// Short scripts in a form that is cheap to vary.

#include <memory>
#include <span>
#include <vector>

#include "verifier/search/dice.h"
#include "verifier/stage/dry_run.h"

namespace kueuec::verifier {

/// What a job is made from.
struct Recipe {
  struct Pods {
    std::map<Cell, Amount> amounts;
    /// Otherwise they take any flavor.
    bool is_tied = true;
  };

  QueueId queue;
  /// The rest is for a job that is made up.
  const Sample* sample = nullptr;
  std::int32_t priority = 0;
  std::vector<Pods> pod_sets;
};

struct Role {
  Role(const World& world, Recipe made_from);

  Recipe recipe;
  Actor actor;
};

struct Scene {
  /// Null if a job ends instead.
  std::shared_ptr<const Role> arrives;
  /// How many copies arrive, or which of the jobs so far ends.
  std::size_t number = 1;
  /// Otherwise the next scene is at the same moment.
  bool settles = true;
};

using Plot = std::vector<Scene>;

/// A round amount of which the quota is a few. Finer differences seldom change what happens.
Amount grain_of(const Table& table, const Table::Slot& slot);

/// Makes up plots for a few queues, in sizes at which the policy's numbers make a difference, and varies
/// them.
class Playwright {
 public:
  enum class Cast : std::uint8_t {
    Samples,
    Ordinary,
    /// Also jobs that ask for zero of something.
    Zeros,
    /// Also jobs of two pod sets, which no proof is about unless they are samples.
    TwoPodSets,
  };

  Playwright(const World& world, std::span<const QueueId> queues, Dice& dice);

  Plot invent(Cast cast);
  Plot vary(Plot plot, Cast cast);

 private:
  void change(Plot& plot);
  void change(Recipe& recipe, const Plot& plot);
  void recast(Plot& plot, QueueId a, QueueId b);
  Scene new_arrival(const Plot& plot);
  Recipe new_recipe(QueueId queue, const Plot& plot);
  Recipe::Pods new_pods(QueueId queue, const Plot& plot);
  Cell cell_for(QueueId queue, const Plot& plot);
  void ask_for(Cell cell, QueueId queue, Recipe::Pods& pods, const Plot& plot);
  Amount amount_for(QueueId queue, Cell cell, const Plot& plot);
  bool may_have_two_pod_sets(QueueId queue) const;

  const World& world_;
  const Table& table_;
  std::span<const QueueId> queues_;
  Dice& dice_;
  Cast cast_ = Cast::Ordinary;
  std::vector<std::int32_t> priorities_;
  std::map<const Sample*, std::shared_ptr<const Role>> sample_roles_;
  std::vector<const Sample*> samples_;
};

}  // namespace kueuec::verifier
