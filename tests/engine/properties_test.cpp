// What must hold for every policy and every stream of events. A seed reproduces a failure.

#include <cstdlib>
#include <functional>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/engine/model.h"
#include "tests/engine/test_cluster.h"

namespace kueuec::testing {
namespace {

/// `seed` chooses the policy and the events, and `order` only the order in which they are told.
class Story {
 public:
  Story(unsigned seed, unsigned order)
      : dice_(seed),
        order_(order),
        model_(dice_, seed % 3 == 0),
        objects_(std::string(hall).append(seed % 2 == 0 ? fair_sharing : "")),
        built_(build(model_.text(order_), objects_)),
        cluster_(built_.policy, built_.table) {}

  /// Some events, and then one cycle. Victims stop at different times.
  Decisions advance() {
    now_ = now_.plus_seconds(dice_.below(2));
    if (dice_.one_in(15)) {
      model_.change(dice_);
      built_ = build(model_.text(order_), objects_);
      engine().swap_table(built_.table);
    }
    age_workloads();
    std::vector<WorkloadSpec> arrivals;
    for (int left = dice_.below(4); left > 0; --left)
      arrivals.push_back(model_.draw_workload(dice_, ++count_));
    order_.shuffle(arrivals);
    for (const WorkloadSpec& spec : arrivals) jobs_[spec.key()] = {spec, engine().submit(spec)};

    Decisions decisions = engine().cycle(now_);
    for (const WorkloadId workload : decisions.admitted) jobs_.at(engine().key(workload)).reserved_at = now_;
    return decisions;
  }

  Engine& engine() { return cluster_.engine(); }
  const Model& model() const { return model_; }

  /// The sum of the admissions of the workloads that `counts`, less their reclaimable pods.
  Usage reserved(const std::function<bool(WorkloadId)>& counts) {
    Usage usage;
    for_each_pod_set(
        [&](const Job& job, const std::string& queue, const PodSetSpec& spec, const PodSetAssignment& held) {
          if (!counts(job.id)) return;
          for (const auto& [resource, each] : spec.requests) {
            usage[{queue, held.flavors.at(resource), resource}] +=
                static_cast<std::int64_t>(each.units()) * std::min(held.count, spec.count - spec.reclaimable);
          }
        });
    return usage;
  }

  /// The most that workloads which are staying take of any resource of any host.
  std::int64_t fullest_host() {
    std::map<std::pair<std::string, std::string>, std::int64_t> taken;
    std::int64_t most = 0;
    for_each_pod_set(
        [&](const Job& job, const std::string&, const PodSetSpec& spec, const PodSetAssignment& held) {
          if (engine().is_evicted(job.id)) return;
          for (const DomainAssignment& domain : held.domains) {
            for (const auto& [resource, each] : spec.requests)
              most = std::max(most, taken[{domain.values.back(), resource}] +=
                                    static_cast<std::int64_t>(each.units()) * domain.count);
          }
        });
    return most;
  }

  /// Another cluster, told only of what holds quota now.
  Cluster rebuilt() {
    Cluster copy(built_.policy, built_.table);
    for (const auto& [key, job] : jobs_) {
      if (const std::optional<Admission> admission = engine().admission(job.id))
        copy.restore(job.spec, *admission, job.reserved_at, engine().is_evicted(job.id));
    }
    return copy;
  }

  void explain_all() {
    for (const auto& [key, job] : jobs_) engine().explain(job.id);
  }

  /// Who holds what, and who is being evicted.
  std::map<std::string, std::pair<std::optional<Admission>, bool>> holdings() {
    std::map<std::string, std::pair<std::optional<Admission>, bool>> all;
    for (const auto& [key, job] : jobs_) all[key] = {engine().admission(job.id), engine().is_evicted(job.id)};
    return all;
  }

 private:
  struct Job {
    WorkloadSpec spec;
    WorkloadId id{};
    Instant reserved_at;
  };

  void age_workloads() {
    for (auto next = jobs_.begin(); next != jobs_.end();) {
      Job& job = next->second;
      if (dice_.one_in(15)) {
        engine().remove(job.id);
        next = jobs_.erase(next);
        continue;
      }
      ++next;
      if (engine().is_evicted(job.id) && !dice_.one_in(3)) engine().release(job.id);
      // Partial admission ignores reclaimable pods, so their sum would not be the plain one.
      PodSetSpec& pods = job.spec.pod_sets.front();
      if (dice_.one_in(20) && !pods.min_count && pods.reclaimable + 1 < pods.count) {
        ++pods.reclaimable;
        engine().update(job.id, job.spec);
      }
    }
  }

  void for_each_pod_set(auto visit) {
    for (const auto& [key, job] : jobs_) {
      const std::optional<Admission> admission = engine().admission(job.id);
      for (std::size_t index = 0; admission && index < admission->pod_sets.size(); ++index)
        visit(job, admission->queue, job.spec.pod_sets[index], admission->pod_sets[index]);
    }
  }

  Random dice_;
  Random order_;
  Model model_;
  std::string objects_;
  Built built_;
  Cluster cluster_;
  Instant now_;
  int count_ = 0;
  std::map<std::string, Job> jobs_;
};

constexpr int steps = 60;

/// `KUEUEC_SEEDS` asks for a longer search.
unsigned seed_count() {
  const char* wanted = std::getenv("KUEUEC_SEEDS");
  return wanted == nullptr ? 60 : static_cast<unsigned>(std::stoul(wanted));
}

Usage usage_in(const Engine& engine) {
  Usage usage;
  for (int index = 0; index < Model::queue_count; ++index) {
    const std::string queue = fmt::format("q{}", index);
    for (const char* flavor : Model::flavors) {
      for (const char* resource : Model::resources) {
        if (const Amount amount = engine.usage(queue, flavor, resource); !amount.is_zero())
          usage[{queue, flavor, resource}] = static_cast<std::int64_t>(amount.units());
      }
    }
  }
  return usage;
}

TEST_CASE("usage is the sum of the reservations, and no admission exceeds a limit or a node") {
  std::set<PreemptionReason> reasons;
  std::int64_t fullest_host = 0;
  for (unsigned seed = 0; seed < seed_count(); ++seed) {
    Story story(seed, 0);
    for (int step = 0; step < steps; ++step) {
      CAPTURE(seed, step);
      const Decisions decisions = story.advance();
      for (const Preemption& preemption : decisions.preempted) reasons.insert(preemption.reason);

      Usage reserved = story.reserved([](WorkloadId) { return true; });
      std::erase_if(reserved, [](const auto& cell) { return cell.second == 0; });
      REQUIRE(usage_in(story.engine()) == reserved);

      // An admission may count on room that victims have yet to leave.
      const auto stays = [&](WorkloadId workload) { return !story.engine().is_evicted(workload); };
      const Usage before = story.reserved([&](WorkloadId workload) {
        return stays(workload) && !std::ranges::contains(decisions.admitted, workload);
      });
      const std::optional<std::string> excess = story.model().find_excess(before, story.reserved(stays));
      if (excess) FAIL(*excess);
      fullest_host = std::max(fullest_host, story.fullest_host());
      REQUIRE(fullest_host <= Model::host_size);
    }
  }
  // The stories must be crowded enough to have put all this to the test.
  CHECK(reasons.size() == 4);
  CHECK(fullest_host == Model::host_size);
}

TEST_CASE("neither the order of the input nor asking why changes any decision") {
  for (unsigned seed = 0; seed < seed_count(); ++seed) {
    Story plain(seed, 1);
    Story shuffled(seed, 2);
    for (int step = 0; step < steps; ++step) {
      CAPTURE(seed, step);
      plain.advance();
      shuffled.advance();
      shuffled.explain_all();
      REQUIRE(plain.holdings() == shuffled.holdings());
    }
  }
}

TEST_CASE(
    "an engine rebuilt from the current workloads holds the same quota, and would do the same with it") {
  for (unsigned seed = 0; seed < seed_count(); ++seed) {
    Story story(seed, 0);
    for (int step = 0; step < steps; ++step) {
      CAPTURE(seed, step);
      story.advance();
      if (step % 5 != 0) continue;
      Cluster copy = story.rebuilt();
      REQUIRE(usage_in(copy.engine()) == usage_in(story.engine()));

      // What a newcomer is told shows the usage of cohorts and nodes, and whom it would evict.
      const WorkloadSpec probe = job(fmt::format("q{}/probe", step / 5 % Model::queue_count), 2, 9, 3);
      const WorkloadId original = story.engine().submit(probe);
      const Explanation told = story.engine().explain(original);
      if (told.cause != Explanation::Cause::Inadmissible)
        REQUIRE(copy.engine().explain(copy.engine().submit(probe)).str() == told.str());
      story.engine().remove(original);
    }
  }
}

}  // namespace
}  // namespace kueuec::testing
