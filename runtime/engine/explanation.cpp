#include "runtime/engine/explanation.h"

#include <fmt/format.h>

#include "compiler/base/quantity.h"
#include "compiler/base/text.h"

namespace kueuec {

std::string describe(const Shortage& shortage) {
  const auto show = [&](Amount amount) { return show_amount(amount, shortage.resource); };
  const std::string needs = fmt::format("it needs {} {}", show(shortage.requested), shortage.resource);
  const std::string free = fmt::format("{} and {} is free", needs, show(shortage.available));
  switch (shortage.kind) {
    case Shortage::Kind::AboveCeiling:
      return fmt::format("{}, and the queue can never have more than {}", needs,
                         show(shortage.potential_available));
    case Shortage::Kind::Held: return needs + ", which is held for a workload that has reserved it";
    case Shortage::Kind::MustBorrow: return free + " to borrow";
    case Shortage::Kind::NoVictims:
      if (shortage.rules.empty()) return free + ", and the queue does not preempt";
      return fmt::format("{}, and preempting every {}workload that it may would not free enough", free,
                         shortage.may_be_overruled ? "unprotected " : "");
    case Shortage::Kind::Preemptable: return free + " without preempting";
  }
  std::unreachable();
}

std::string describe(const FlavorAttempt& attempt) {
  std::string text = attempt.unsuitable;
  for (const Shortage& shortage : attempt.shortages) text += (text.empty() ? "" : "; ") + describe(shortage);
  return fmt::format("on {}, {}", ticked(attempt.flavor), text.empty() ? "there is quota" : text);
}

std::string Explanation::details() const {
  std::string text;
  for (const FlavorAttempt& attempt : attempts) {
    if (attempt.is_obstacle()) text += (text.empty() ? "" : "; ") + describe(attempt);
  }
  return text;
}

std::string Explanation::str() const {
  const std::string more = details();
  return more.empty() ? summary : summary + ": " + more;
}

}  // namespace kueuec
