#include "verifier/fixes/easing.h"

#include <ranges>

namespace kueuec::fixes {
namespace {

using verifier::Result;

class Easing {
 public:
  Easing(Dials& dials, Subjects subjects, Trials& trials, Effort reserve)
      : dials_(dials), subjects_(subjects), trials_(trials), reserve_(reserve) {}

  bool run() {
    const auto are_alike = [](const Dial& a, const Dial& b) {
      return a.first_change().target == b.first_change().target;
    };
    std::vector<std::span<Dial>> by_object;
    for (const auto alike : dials_ | std::views::chunk_by(are_alike)) by_object.emplace_back(alike);
    for (const std::span<Dial> alike : by_object | std::views::reverse) {
      if (alike.size() > 1) try_notch(alike, 0);
    }
    for (Dial& dial : dials_ | std::views::reverse) try_notch(std::span(&dial, 1), 0);
    for (Dial& dial : dials_ | std::views::reverse) bisect(dial);
    std::erase_if(dials_, [](const Dial& dial) { return dial.notch() == 0; });
    return is_complete_;
  }

 private:
  /// Leaves the dials as they were, unless that works.
  bool try_notch(std::span<Dial> some, Int128 notch) {
    if (some.front().notch() == notch) return true;
    is_complete_ &= trials_.left() > reserve_;
    if (!is_complete_) return false;
    std::vector<Int128> before;
    for (Dial& dial : some) {
      before.push_back(dial.notch());
      dial.turn_to(notch);
    }
    const std::vector<Change> changes = changes_of(dials_);
    if (!changes.empty() && trials_.prove(changes, likeliest_to_fail_first(some.front()))) return true;
    for (std::size_t index = 0; index < some.size(); ++index) some[index].turn_to(before[index]);
    return false;
  }

  std::vector<const Result*> likeliest_to_fail_first(const Dial& dial) const {
    std::vector<const Result*> subjects(subjects_.begin(), subjects_.end());
    std::ranges::stable_partition(subjects, [&](const Result* result) {
      return result->subject.substr(0, result->subject.find(':')) == dial.first_change().target.name;
    });
    return subjects;
  }

  /// Of a limit, often only the last notch works, and a dial from `unlimited` has billions. So the steps
  /// start small, and grow.
  void bisect(Dial& dial) {
    constexpr Int128 growth = 64;
    Int128 fails = 0;
    for (Int128 stride = dial.sets_nominal_quota() ? growth * growth : 1;
         dial.notch() - fails > 1 && is_complete_;) {
      const Int128 step = std::min(stride, (dial.notch() - fails) / 2);
      const Int128 notch = dial.notch() - step;
      if (!try_notch(std::span(&dial, 1), notch)) fails = notch;
      stride = step * growth;
    }
  }

  Dials& dials_;
  Subjects subjects_;
  Trials& trials_;
  Effort reserve_;
  bool is_complete_ = true;
};

}  // namespace

bool ease(Dials& dials, Subjects subjects, Trials& trials, Effort reserve) {
  return Easing(dials, subjects, trials, reserve).run();
}

}  // namespace kueuec::fixes
