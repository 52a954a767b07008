// assert: finds the subjects of each `usage`, `quota` and `never-preempted`.

#include "verifier/checks/assertions.h"

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/checks/claims.h"

namespace kueuec::verifier {
namespace {

using Kind = kueuec::Claim::Kind;

class Subjects {
 public:
  explicit Subjects(const VerificationContext& context) : context_(context), table_(context.table()) {}

  void add(const kueuec::Claim& claim) {
    const kueuec::Claim::Subject& subject = claim.subject;
    if (claim.has_bound() && !claim.is_lower_bound && !is_covered_anywhere(subject)) return;
    if (claim.has_bound() && !subject.kind) {
      add_whole_cluster(claim);
    } else if (subject.kind == SubjectKind::Workload) {
      for (const Sample& sample : context_.samples()) {
        if (subject.matches(SubjectKind::Workload, sample.subject())) add_sample(claim, sample);
      }
    } else {
      const SubjectKind kind = subject.kind.value_or(SubjectKind::Queue);
      for (const QuotaNodeId id : table_.quota_nodes.ids()) {
        const Table::QuotaNode& quota_node = table_.quota_nodes[id];
        if (kind_of(quota_node) == kind && subject.matches(kind, quota_node.name))
          add({&claim, context_.live_queues_below(id), {id}}, kind, quota_node.name);
      }
    }
  }

  const std::vector<std::pair<Assertion, Result>>& all() const { return all_; }

 private:
  /// An upper bound on what nobody has quota for is more likely a slip than a fact.
  bool is_covered_anywhere(const kueuec::Claim::Subject& subject) const {
    return std::ranges::any_of(table_.slots, [&](const Table::Slot& slot) {
      return is_about(table_, subject, slot.flavor_resource);
    });
  }

  void add_whole_cluster(const kueuec::Claim& claim) {
    Assertion assertion{.claim = &claim, .noun = "the cluster"};
    for (const QuotaNodeId id : table_.quota_nodes.ids()) {
      if (table_.quota_nodes[id].root != id) continue;
      assertion.quota_nodes.push_back(id);
      assertion.queues.append_range(context_.live_queues(id));
    }
    add(std::move(assertion), SubjectKind::Resource, claim.subject.resource);
  }

  void add_sample(const kueuec::Claim& claim, const Sample& sample) {
    if (!sample.unknown.empty()) {
      Result& result =
          all_.emplace_back(Assertion(), blank(claim, SubjectKind::Workload, sample.subject())).second;
      leave_in_doubt(result, question(claim), sample.unknown);
    } else if (sample.is_let_in) {
      add({&claim, {sample.queue}, {table_.queues[sample.queue].quota_node}, &sample}, SubjectKind::Workload,
          sample.subject());
    }
  }

  void add(Assertion assertion, SubjectKind kind, const std::string& name) {
    const bool is_about_traffic = assertion.claim->kind != Kind::Quota;
    if ((is_about_traffic && assertion.queues.empty()) || !context_.asks_about(name)) return;
    if (assertion.noun.empty()) assertion.noun = fmt::format("{} `{}`", spell(kind), name);
    Result result = blank(*assertion.claim, kind, name);
    for (const QuotaNodeId quota_node : assertion.quota_nodes) {
      if (const std::string& doubt = context_.doubt_about(table_.quota_nodes[quota_node].root);
          is_about_traffic && !doubt.empty()) {
        leave_in_doubt(result, question(*assertion.claim), doubt);
        assertion = {};
        break;
      }
    }
    all_.emplace_back(std::move(assertion), std::move(result));
  }

  static Result blank(const kueuec::Claim& claim, SubjectKind kind, std::string name) {
    return {.check = Check::Assert,
            .subject_kind = kind,
            .subject = std::move(name),
            .span = claim.span,
            .aspect = claim.str()};
  }
  static std::string question(const kueuec::Claim& claim) { return fmt::format("`{}` holds", claim.str()); }

  const VerificationContext& context_;
  const Table& table_;
  /// An assertion without a claim has its result already.
  std::vector<std::pair<Assertion, Result>> all_;
};

}  // namespace

bool is_about(const Table& table, const kueuec::Claim::Subject& subject, FlavorResource flavor_resource) {
  return table.resources[flavor_resource.resource] == subject.resource &&
         (subject.flavor.empty() || table.flavors[flavor_resource.flavor].name == subject.flavor);
}

void check_assertions(WorkerPool& worker_pool, Report& report) {
  Subjects subjects(worker_pool.context());
  std::vector<Result> without_subject;
  for (const kueuec::Claim& claim : worker_pool.context().given().claims) {
    if (claim.check != Check::Assert) continue;
    const std::size_t before = subjects.all().size();
    subjects.add(claim);
    if (subjects.all().size() == before && worker_pool.context().options().subject.empty())
      without_subject.push_back(has_no_subject(claim, worker_pool.context()));
  }
  const auto task = [&](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    auto [assertion, blank] = subjects.all()[index];
    assertion.subjects = subjects.all().size();
    Result& result = results.emplace_back(std::move(blank));
    if (assertion.claim) {
      if (assertion.claim->kind == Kind::Quota) {
        check_quota_bound(simulator.context(), assertion, result);
      } else if (assertion.claim->kind == Kind::Usage) {
        check_usage_bound(simulator, assertion, result);
      } else {
        check_never_preempted(simulator, assertion, result);
      }
      if (result.verdict() == Verdict::Violated) {
        result.cause = assertion.claim->str();
        result.causes.push_back({result.span, "asserted here"});
      }
    }
    result.level = Level::Error;
  };
  worker_pool.share(Check::Assert, subjects.all().size(), task, report);
  report.results.append_range(without_subject);
}

}  // namespace kueuec::verifier
