#include "verifier/fixes/minimize.h"

#include <ranges>

namespace kueuec::fixes {
namespace {

using verifier::Result;

class RepairMinimizer {
 public:
  RepairMinimizer(RepairOperators& repair_operators, Subjects subjects, Trials& trials, Effort reserve)
      : repair_operators_(repair_operators), subjects_(subjects), trials_(trials), reserve_(reserve) {}

  bool run() {
    const auto are_alike = [](const RepairOperator& a, const RepairOperator& b) {
      return a.first_change().target == b.first_change().target;
    };
    std::vector<std::span<RepairOperator>> by_object;
    for (const auto alike : repair_operators_ | std::views::chunk_by(are_alike))
      by_object.emplace_back(alike);
    for (const std::span<RepairOperator> alike : by_object | std::views::reverse) {
      if (alike.size() > 1) try_notch(alike, 0);
    }
    for (RepairOperator& repair_operator : repair_operators_ | std::views::reverse)
      try_notch(std::span(&repair_operator, 1), 0);
    for (RepairOperator& repair_operator : repair_operators_ | std::views::reverse) bisect(repair_operator);
    std::erase_if(repair_operators_,
                  [](const RepairOperator& repair_operator) { return repair_operator.notch() == 0; });
    return is_complete_;
  }

 private:
  /// Leaves the operators as they were, unless that works.
  bool try_notch(std::span<RepairOperator> some, Int128 notch) {
    if (some.front().notch() == notch) return true;
    is_complete_ &= trials_.left() > reserve_;
    if (!is_complete_) return false;
    std::vector<Int128> before;
    for (RepairOperator& repair_operator : some) {
      before.push_back(repair_operator.notch());
      repair_operator.turn_to(notch);
    }
    const std::vector<Change> changes = changes_of(repair_operators_);
    if (!changes.empty() && trials_.prove(changes, likeliest_to_fail_first(some.front()))) return true;
    for (std::size_t index = 0; index < some.size(); ++index) some[index].turn_to(before[index]);
    return false;
  }

  std::vector<const Result*> likeliest_to_fail_first(const RepairOperator& repair_operator) const {
    std::vector<const Result*> subjects(subjects_.begin(), subjects_.end());
    std::ranges::stable_partition(subjects, [&](const Result* result) {
      return result->subject.substr(0, result->subject.find(':')) ==
             repair_operator.first_change().target.name;
    });
    return subjects;
  }

  /// Of a limit, often only the last notch works, and the way from `unlimited` has billions. So the steps
  /// start small, and grow.
  void bisect(RepairOperator& repair_operator) {
    constexpr Int128 growth = 64;
    Int128 fails = 0;
    for (Int128 stride = repair_operator.moves_nominal_quota() ? growth * growth : 1;
         repair_operator.notch() - fails > 1 && is_complete_;) {
      const Int128 step = std::min(stride, (repair_operator.notch() - fails) / 2);
      const Int128 notch = repair_operator.notch() - step;
      if (!try_notch(std::span(&repair_operator, 1), notch)) fails = notch;
      stride = step * growth;
    }
  }

  RepairOperators& repair_operators_;
  Subjects subjects_;
  Trials& trials_;
  Effort reserve_;
  bool is_complete_ = true;
};

}  // namespace

bool minimize_repair(RepairOperators& repair_operators, Subjects subjects, Trials& trials, Effort reserve) {
  return RepairMinimizer(repair_operators, subjects, trials, reserve).run();
}

}  // namespace kueuec::fixes
