#pragma once

#include <vector>

#include "verifier/usage_model.h"

namespace kueuec::verifier {

/// Whether a decision says yes, as a formula made from its rows. Only the sign of `queue_time_gap` matters.
Term allows(smt::Solver& solver, const Decision& decision, Term workload_priority, Term victim_priority,
            Term queue_time_gap);

Term new_priority(smt::Solver& solver);

/// A workload that fits its queue's unused nominal quota, in some state of the tree.
///
/// In each group that it asks anything of, the flavor on which it does so is its *home*.
class Claimant {
 public:
  /// One resource on one flavor.
  struct Want {
    Cell cell;
    Term amount;
    /// It may be asked for with an amount of zero.
    Term is_asked;
    Term is_available;
    Term is_within_nominal;
  };

  /// One flavor of one group.
  struct Option {
    const Table::Group* group;
    std::size_t position;
    std::vector<Want> wants;
    Term is_home;
    /// It is not home, and yet the workload is eligible for it and within its ceilings.
    Term is_alternative;
    Term fits;
    Term is_within_nominal;

    bool is_last() const { return position + 1 == group->flavors.size(); }
  };

  /// A copy of `sample`, or else any workload of one pod set.
  Claimant(const World& world, smt::Solver& solver, UsageModel& model, QueueId queue, const Sample* sample);

  Term priority() const { return priority_; }
  const std::vector<Option>& options() const { return options_; }
  /// That it fits its unused nominal quota.
  Term premise() const { return premise_; }
  Term groups_asked() const { return groups_asked_; }
  Term resources_asked() const { return resources_asked_; }
  /// Whether its pod sets might be given different flavors of one group, which the terms here cannot say.
  bool may_split() const { return may_split_; }

  /// That `holds` of some option.
  Term some(const std::function<Term(const Option&)>& holds) const;
  /// That `holds` of some cell of a home.
  Term some_home_cell(const std::function<Term(const Want&)>& holds) const;

  /// That it is small and round.
  const std::vector<Term>& wishes() const { return wishes_; }
  /// In the solver's last model. A job that is `tied_home` does what it can to be offered no other flavor.
  Job job(bool tied_home) const;

 private:
  struct Request {
    Term amount;
    Term is_asked;
  };

  Request any_request(ResourceId resource);
  void add_group(const Table::Group& group, UsageModel& model, std::vector<Term>& premises,
                 std::vector<Term>& resources);

  const World& world_;
  smt::Solver& solver_;
  QueueId queue_;
  const Sample* sample_;
  Term priority_;
  std::vector<Option> options_;
  Term premise_;
  Term groups_asked_;
  Term resources_asked_;
  bool may_split_ = false;
  std::vector<Term> wishes_;
};

}  // namespace kueuec::verifier
