#pragma once

#include <vector>

#include "verifier/context/priorities.h"
#include "verifier/proofs/usage_model.h"

namespace kueuec::verifier {

/// Whether a decision says yes, as a formula made from its rows. Only the sign of `queue_time_gap` matters. A
/// trait that a profile leaves open can be either.
Term allows(smt::Solver& solver, const Decision& decision, Term workload_priority, Term victim_priority,
            Term queue_time_gap, const Profile& workload, const Profile& victim);

/// Any priority that a workload of one of these queues can have.
Term new_priority(smt::Solver& solver, const VerificationContext& context, std::span<const QueueId> queues);

/// Who asks for quota, and by what right.
struct QuotaClaim {
  QueueId queue;
  /// Whose unused nominal quota it fits: its queue's, or that of a cohort above. The root's is all that is
  /// free.
  QuotaNodeId owner;
  /// Null for any workload.
  const Sample* sample = nullptr;
  /// Whether a flavor resource also counts that is beyond the owner's quota, and free to be borrowed.
  bool borrows_what_is_free = false;
  /// Whether the question is about a cluster in which nothing has happened for longer than any rule counts.
  bool has_time_passed = true;
  /// Whether a sample that accepts partial admission can have any of its sizes, and not only the full one.
  bool may_be_partial = false;
};

/// A workload that makes a claim, in some state of the tree.
///
/// In each group that it asks anything of, the flavor on which its claim holds is its *home*.
class SymbolicWorkload {
 public:
  /// One resource on one flavor.
  struct Want {
    FlavorResource flavor_resource;
    Term amount;
    /// It may be asked for with an amount of zero.
    Term is_asked;
    Term is_available;
    /// Of the claim's owner.
    Term is_within_nominal;
    /// Its queue would be above its own quota.
    Term borrows;
  };

  /// One flavor of one group.
  struct Option {
    const Table::Group* group;
    std::size_t position;
    std::vector<Want> wants;
    Term is_home;
    /// It is not home, and yet the workload is eligible for it and could be within its ceilings.
    Term is_alternative;
    Term fits;
    Term is_within_nominal;

    /// A `flavors` rule can put it anywhere in the scan.
    bool is_movable = false;

    bool is_first() const { return position == 0 && (!is_movable || group->flavors.size() == 1); }
    bool is_last() const { return position + 1 == group->flavors.size() && (!is_movable || position == 0); }
  };

  SymbolicWorkload(const VerificationContext& context, smt::Solver& solver, UsageModel& model,
                   const QuotaClaim& claim);

  Term priority() const { return priority_; }
  const std::vector<Option>& options() const { return options_; }
  /// That the claim holds.
  Term premise() const { return premise_; }
  /// That at home it is served after the heads that do not borrow.
  Term borrows() const { return borrows_; }
  /// That its pod sets are given different flavors of one group.
  Term is_split() const { return is_split_; }
  /// That it takes more than one scan to give it flavors.
  Term has_several_scans() const { return has_several_scans_; }
  Term asks_for_several() const { return asks_for_several_; }
  /// Whether it is a sample that might be split, which the terms here cannot say.
  bool is_splittable_sample() const { return is_splittable_sample_; }

  /// That `holds` of some option.
  Term some(const std::function<Term(const Option&)>& holds) const;
  /// That `holds` of some flavor resource of a home.
  Term some_home_flavor_resource(const std::function<Term(const Want&)>& holds) const;

  /// That it is small and round.
  const std::vector<Term>& wishes() const { return wishes_; }
  /// That its home is the one that it has in the solver's last model.
  Term is_home_as_in_model() const;
  /// In the solver's last model. A job that is `tied_home` does what it can to be offered no other flavor.
  Job job(bool tied_home) const;

 private:
  struct Request {
    Term amount;
    Term is_asked;
  };

  Request any_request(ResourceId resource);
  Request sample_request(const Table::Group& group, ResourceId resource);
  bool keeps_part_within_nominal(const Table::Group& group, FlavorId flavor, const UsageModel& model) const;
  void add_group(const Table::Group& group, UsageModel& model, std::vector<Term>& premises,
                 std::vector<Term>& resources);

  const VerificationContext& context_;
  smt::Solver& solver_;
  QuotaClaim claim_;
  Term priority_;
  std::vector<Option> options_;
  Term premise_;
  Term borrows_;
  Term is_split_;
  Term has_several_scans_;
  Term asks_for_several_;
  bool is_splittable_sample_ = false;
  /// For each pod set of a sample.
  std::vector<Term> pods_;
  std::vector<Term> wishes_;
};

}  // namespace kueuec::verifier
