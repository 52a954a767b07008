// priority-inversion: a job waits while lower priorities hold quota that its queue could have.

#include <ranges>

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/checks/claims.h"
#include "verifier/proofs/inversion.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/holdings.h"
#include "verifier/simulation/inversion.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

class InversionCheck {
 public:
  InversionCheck(Simulator& simulator, QueueId queue)
      : simulator_(simulator), context_(simulator.context()), table_(context_.table()), queue_(queue) {}

  void run(Result& result) {
    const std::string claim =
        fmt::format("no job of queue `{}` waits for quota that lower priorities hold", result.subject);
    const QuotaNodeId root = table_.quota_node_of(queue_).root;
    if (const std::string& doubt = context_.doubt_about(root); !doubt.empty()) {
      leave_in_doubt(result, claim, doubt);
      return;
    }
    constexpr std::size_t max_holders = 4;
    if (may_hold_quota_below(context_, queue_, queue_)) holders_.push_back(queue_);
    for (const QueueId other : context_.live_queues(root)) {
      if (holders_.size() < max_holders && other != queue_ && may_hold_quota_below(context_, other, queue_))
        holders_.push_back(other);
    }
    // Playing a few jobs costs less than asking Z3.
    const bool refutes = context_.options().refutes;
    if (refutes && (try_samples() || try_made_up_jobs())) {
      show(result);
      return;
    }
    if (ProofAttempt proof = prove_no_inversion(context_, queue_)) {
      prove(result, claim, std::move(*proof));
    } else if (refutes && is_demanded(result, context_) && search()) {
      show(result);
    } else {
      leave_in_doubt(result, claim, proof.error());
    }
  }

 private:
  bool is_shown() { return find_inversion(simulator_, queue_).has_value(); }

  bool try_samples() {
    std::size_t tries = tries_for_each(table_.queues.size(), 6);
    for (const auto& [holder, high] :
         std::views::cartesian_product(holders_, context_.traffic(queue_).samples)) {
      for (const Sample* low : context_.traffic(holder).samples) {
        if (!low->is_let_in || !high->is_let_in || low->spec.priority >= high->spec.priority) continue;
        simulator_.reset();
        fill_with(simulator_, *low);
        // The first few may fit in what is left.
        for (int copy = 0; copy < 3 && simulator_.has_settled(); ++copy) {
          simulator_.step({copy_of(*high)});
          if (is_shown()) return true;
        }
        if (--tries == 0) return false;
      }
    }
    return false;
  }

  /// From the classes of the input, if it has any: the widest gap, and then the one at the top, which a
  /// threshold may leave out.
  std::set<Priorities> priorities_against(QueueId holder) const {
    std::set<std::int32_t> classes;
    for (const PriorityClass& priority : context_.given().priorities) classes.insert(priority.value);
    if (classes.size() < 2) classes.insert_range(std::array{0, 100});
    std::set<Priorities> pairs;
    for (const std::int32_t low : {*classes.begin(), *std::prev(classes.end(), 2)}) {
      const QueueTraffic& theirs = context_.traffic(holder);
      const QueueTraffic& own = context_.traffic(queue_);
      pairs.emplace(std::clamp(low, theirs.lowest_priority, theirs.highest_priority),
                    std::clamp(*classes.rbegin(), own.lowest_priority, own.highest_priority));
    }
    return pairs;
  }

  bool try_made_up_jobs() {
    const std::vector<FlavorResource> worth_telling = flavor_resources_worth_telling(table_, queue_);
    const auto x = std::ranges::find_if(worth_telling, [&](FlavorResource each) {
      const Amount most =
          table_.slots[table_.find_slot(table_.queues[queue_].quota_node, each)].potential_available;
      return most.is_positive() && !most.is_unlimited();
    });
    if (x == worth_telling.end() || context_.traffic(queue_).is_narrowed) return false;
    const Amount unit = round_unit(table_.resources[x->resource]);
    for (const QueueId holder : holders_) {
      for (const auto& [low, high] : priorities_against(holder)) {
        for (const Amount asked : {unit, nominal_quota(table_, queue_, *x) + unit}) {
          simulator_.reset();
          take_everything(holder, x->resource, low);
          if (simulator_.has_settled()) simulator_.step({make_job(context_, queue_, {{*x, asked}}, high)});
          if (is_shown()) return true;
        }
      }
    }
    return false;
  }

  /// Another queue's nominal quota goes to a job of its own, so that the next one only borrows.
  void take_everything(QueueId holder, ResourceId resource, std::int32_t priority) {
    for (const Table::Quota& quota : table_.quota_node_of(holder).quotas) {
      const FlavorResource x = quota.flavor_resource;
      const Amount most =
          table_.slots[table_.find_slot(table_.queues[holder].quota_node, x)].potential_available;
      if (x.resource != resource || most > Amount::largest_request() || context_.traffic(holder).is_narrowed)
        continue;
      const Amount first = holder == queue_ ? most : quota.nominal.value;
      for (const Amount amount : {first, most - first}) {
        if (amount.is_positive() && simulator_.has_settled())
          simulator_.step({make_job(context_, holder, {{x, amount}}, priority)});
      }
    }
  }

  bool search() {
    std::vector<QueueId> queues = holders_;
    if (!std::ranges::contains(queues, queue_)) queues.insert(queues.begin(), queue_);
    return search_at_random(simulator_, queues, table_.queues.size(), [&] { return is_shown(); });
  }

  void show(Result& result) {
    const auto is_made_up = [&] {
      return std::ranges::any_of(simulator_.script().jobs,
                                 [](const Job& job) { return job.sample == nullptr; });
    };
    if (!is_made_up() || is_demanded(result, context_)) simulator_.shrink([&] { return is_shown(); });
    const Inversion inversion = *find_inversion(simulator_, queue_);
    const QueueId holder = simulator_.script().jobs[inversion.lower.front()].queue;
    const std::int32_t high = simulator_.spec(inversion.job).priority;
    const std::int32_t low = simulator_.spec(inversion.lower.front()).priority;
    show_violation(simulator_,
                   fmt::format("It would start if the {} of a lower priority ended.",
                               inversion.lower.size() == 1 ? "job" : "jobs"),
                   result);
    result.message = fmt::format(
        "a job of priority {} in queue `{}` can wait while one of priority {} {}", high, result.subject, low,
        holder == queue_ ? "runs there" : fmt::format("borrows in queue `{}`", table_.name_of(holder)));
    result.causes = lines_behind(simulator_.explain(inversion.job));
    result.cause = holder == queue_ ? "in its own queue" : "in a borrower";
    std::get<Counterexample>(result.evidence).needs_made_up_rivals = is_made_up();
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  QueueId queue_;
  /// The first few queues whose lower priorities can be in the way.
  std::vector<QueueId> holders_;
};

}  // namespace

void check_priority_inversion(WorkerPool& worker_pool, Report& report) {
  const auto task = [](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    const auto queue = static_cast<QueueId>(index);
    const VerificationContext& context = simulator.context();
    const Table::QuotaNode& quota_node = context.table().quota_node_of(queue);
    if (!context.traffic(queue).is_live || !context.asks_about(quota_node.name)) return;
    InversionCheck(simulator, queue)
        .run(results.emplace_back(Check::PriorityInversion, SubjectKind::Queue, quota_node.name,
                                  quota_node.span, Level::Note));
  };
  worker_pool.share(Check::PriorityInversion, worker_pool.context().table().queues.size(), task, report);
}

}  // namespace kueuec::verifier
