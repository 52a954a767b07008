#include "compiler/table/decision.h"

#include <algorithm>
#include <functional>

namespace kueuec {
namespace {

constexpr std::size_t max_cuts = 64;

bool is_gap(Input input) { return input == Input::PriorityGap || input == Input::QueueTimeGap; }

bool is_sound(const Decision::Axis& axis) {
  const auto in_range = [&](std::int64_t cut) {
    return is_gap(axis.input) ? cut == 0 || cut == 1
                              : std::in_range<std::int32_t>(cut) || std::in_range<std::int32_t>(cut - 1);
  };
  return axis.cuts.size() <= max_cuts &&
         std::ranges::all_of(axis.cuts, [&](std::int64_t cut) { return cut > INT64_MIN && in_range(cut); }) &&
         std::ranges::adjacent_find(axis.cuts, std::greater_equal()) == axis.cuts.end();
}

std::size_t row_count(const Decision& decision) {
  std::size_t count = std::size_t{1} << decision.traits.size();
  for (const Decision::Axis& axis : decision.axes) count *= axis.cuts.size() + 1;
  return count;
}

}  // namespace

Decision Decision::tabulate(std::span<const Condition> rules) {
  const Condition any = Condition::any({rules.begin(), rules.end()});
  Decision decision{.traits = any.traits()};
  for (std::size_t i = 0; i < spellings(Input{}).size(); ++i) {
    const auto input = static_cast<Input>(i);
    if (std::vector<std::int64_t> cuts = any.cuts(input); !cuts.empty())
      decision.axes.push_back({input, std::move(cuts)});
  }
  // A row that no facts reach, such as a lower victim in a higher band, stays at no.
  decision.rows.assign(row_count(decision), 0);
  for (const Facts& facts : decision.representatives()) {
    const auto rule = std::ranges::find_if(
        rules, [&](const Condition& condition) { return condition.holds(facts, decision.traits); });
    if (rule != rules.end())
      decision.rows[decision.row_of(facts)] = static_cast<std::uint32_t>(rule - rules.begin()) + 1;
  }
  decision.derive();
  return decision;
}

bool Decision::is_well_formed() const {
  const auto has_few_cuts = [](const Axis& axis) { return axis.cuts.size() <= max_cuts_beside_traits; };
  return traits.size() <= max_traits && std::ranges::all_of(traits, &Trait::is_in_range) &&
         (traits.empty() || std::ranges::all_of(axes, has_few_cuts)) &&
         std::ranges::adjacent_find(axes, std::greater_equal(), &Axis::input) == axes.end() &&
         std::ranges::all_of(axes, is_sound) && rows.size() == row_count(*this);
}

void Decision::derive() {
  reach = Reach::Nobody;
  allows_everything = true;
  for (const Facts& facts : representatives()) {
    if (allows(facts)) {
      reach = std::max(reach, reach_between(facts.workload_priority, facts.victim_priority));
    } else {
      allows_everything = false;
    }
  }
}

std::optional<std::size_t> Decision::rule_for(const Facts& facts) const {
  const std::uint32_t number = rows[row_of(facts)];
  if (number == 0) return std::nullopt;
  return number - 1;
}

std::size_t Decision::row_of(const Facts& facts) const {
  std::size_t row = 0;
  for (const Axis& axis : axes) {
    const auto band = std::ranges::upper_bound(axis.cuts, facts[axis.input]) - axis.cuts.begin();
    row = row * (axis.cuts.size() + 1) + static_cast<std::size_t>(band);
  }
  return (row << traits.size()) | facts.traits;
}

std::vector<std::size_t> Decision::bands_of(std::size_t row) const {
  std::vector<std::size_t> bands(axes.size());
  row >>= traits.size();
  for (std::size_t i = axes.size(); i-- > 0;) {
    bands[i] = row % (axes[i].cuts.size() + 1);
    row /= axes[i].cuts.size() + 1;
  }
  return bands;
}

std::vector<Facts> Decision::representatives() const {
  std::vector<std::int64_t> priority_cuts;
  for (const Axis& axis : axes) {
    if (!is_gap(axis.input)) priority_cuts.append_range(axis.cuts);
  }
  return representative_facts(priority_cuts, traits.size());
}

}  // namespace kueuec
