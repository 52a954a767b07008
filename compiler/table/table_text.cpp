#include "compiler/table/table_text.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"

namespace kueuec {
namespace {

std::string describe_band(const Decision::Axis& axis, std::size_t band) {
  const bool has_low = band > 0;
  const bool has_high = band < axis.cuts.size();
  const std::int64_t low = has_low ? axis.cuts[band - 1] : 0;
  const std::int64_t high = has_high ? axis.cuts[band] - 1 : 0;
  if (axis.input == Input::PriorityGap || axis.input == Input::QueueTimeGap) {
    std::string_view relation = "==";
    if (!has_low) relation = high < 0 ? "<" : "<=";
    if (!has_high) relation = low > 0 ? ">" : ">=";
    return fmt::format("victim.{0} {1} workload.{0}",
                       axis.input == Input::PriorityGap ? "priority" : "queued", relation);
  }
  if (!has_low) return fmt::format("{} <= {}", spell(axis.input), high);
  if (!has_high) return fmt::format("{} >= {}", spell(axis.input), low);
  if (low == high) return fmt::format("{} == {}", spell(axis.input), low);
  return fmt::format("{} <= {} <= {}", low, spell(axis.input), high);
}

std::string describe_toleration(const Toleration& toleration) {
  return fmt::format("{}{}:{}", toleration.key.empty() ? "*" : toleration.key,
                     toleration.op == TolerationOperator::Exists ? "" : "=" + toleration.value,
                     toleration.effect ? spell(*toleration.effect) : "*");
}

class Printer {
 public:
  explicit Printer(const Table& table) : table_(table) {}

  std::string run() && {
    print_settings();
    for (const Table::Flavor& flavor : table_.flavors) print_flavor(flavor);
    for (const HolderId holder : table_.holders.ids()) print_holder(holder);
    if (!table_.routes.empty()) line("");
    for (const Table::Route& route : table_.routes) {
      line(fmt::format(
          "route {}/{} -> {}{}{}", route.namespace_name, route.name, route.queue_name.value,
          route.stop.value == StopPolicy::None ? "" : fmt::format(", stopped ({})", spell(route.stop.value)),
          route.weight == Quantity::whole(1) ? "" : ", weight " + route.weight.str()));
    }
    return std::move(out_);
  }

 private:
  void line(std::string_view text) { out_.append(printable(text)).append("\n"); }
  void property(std::string_view name, std::string_view value) { line(fmt::format("  {}: {}", name, value)); }

  void print_settings() {
    std::vector<std::string_view> strategies;
    strategies.reserve(table_.fair_strategies.size());
    for (const FairStrategy strategy : table_.fair_strategies) strategies.push_back(spell(strategy));
    line("settings");
    property("fair sharing", strategies.empty() ? "off" : fmt::to_string(fmt::join(strategies, ", ")));
    property("uncovered resources", table_.ignore_undeclared ? "ignored" : "refused");
    if (const auto& accounting = table_.usage_accounting) {
      property("past usage", fmt::format("half-life {}, sampled every {}", accounting->half_life.str(),
                                         accounting->sampling_interval.str()));
      for (const auto& [resource, weight] : accounting->weights)
        property("weight of " + resource, fmt::to_string(weight));
    }
  }

  void print_flavor(const Table::Flavor& flavor) {
    line("");
    line("flavor " + flavor.name);
    for (const auto& [key, value] : flavor.labels) property("label", fmt::format("{}={}", key, value));
    for (const Taint& taint : flavor.taints) property("taint", taint.str());
    for (const Toleration& toleration : flavor.tolerations)
      property("tolerates", describe_toleration(toleration));
    if (is_set(flavor.topology))
      property("topology", fmt::to_string(fmt::join(table_.topologies[flavor.topology].levels, " > ")));
  }

  void print_holder(HolderId id) {
    const Table::Holder& holder = table_.holders[id];
    line("");
    line(fmt::format("{} {}{}", is_set(holder.queue) ? "queue" : "cohort", holder.name,
                     is_set(holder.parent) ? " in " + table_.holders[holder.parent].name : ""));
    if (holder.weight != Quantity::whole(1)) property("weight", holder.weight.str());
    if (is_set(holder.queue)) print_queue(holder.queue);
    for (const SlotId slot : holder.slots) print_slot(table_.slots[slot]);
  }

  std::string flavor_names(std::span<const FlavorId> flavors) const {
    std::vector<std::string_view> names;
    for (const FlavorId flavor : flavors) names.emplace_back(table_.flavors[flavor].name);
    return fmt::to_string(fmt::join(names, ", "));
  }

  void print_queue(QueueId id) {
    const Table::Queue& queue = table_.queues[id];
    for (const Table::Fault& fault : queue.faults) property("inactive", describe(fault));
    if (queue.stop.value != StopPolicy::None) property("stopped", spell(queue.stop.value));
    property("namespaces", queue.namespaces ? queue.namespaces->value.str() : "none");
    property("order", fmt::format("{}{}", spell(queue.strategy.value),
                                  queue.orders_by_usage ? ", by past usage" : ""));
    for (const Table::Check& check : queue.checks) {
      property("check", check.name + (check.flavors.empty() ? "" : " on " + flavor_names(check.flavors)) +
                            (check.delays_placement ? ", before placement" : ""));
    }
    for (const Table::Group& group : queue.groups) {
      std::vector<std::string_view> names;
      names.reserve(group.resources.size());
      for (const ResourceId resource : group.resources) names.emplace_back(table_.resources[resource]);
      property(fmt::format("flavors for {}", fmt::join(names, ", ")), flavor_names(group.flavors));
    }
    property("flavor scan",
             fmt::format("{} when borrowing, {} when preempting, {}", spell(queue.when_borrowing),
                         spell(queue.when_preempting), spell(queue.preference)));
    for (const auto scope :
         {PreemptionScope::Own, PreemptionScope::Borrowers, PreemptionScope::BorrowersWhileBorrowing}) {
      print_decision(fmt::format("preempt {}", spell(scope)), table_.decision(id, scope));
    }
    for (const Table::Rule& rule : queue.rules) {
      std::string question(spell(rule.verb));
      if (rule.verb == Verb::Boost) question += fmt::format(" {}", rule.boost);
      if (rule.verb == Verb::Flavors) question += fmt::format(" [{}]", flavor_names(rule.flavors));
      if (rule.verb == Verb::Reject) question += ' ' + in_quotes(rule.reason);
      print_decision(question, table_.decisions[rule.decision]);
    }
  }

  void print_decision(std::string_view question, const Decision& decision) {
    if (!decision.allows_anything() || decision.allows_everything) {
      property(question, decision.allows_everything ? "always" : "never");
      return;
    }
    for (std::size_t row = 0; row < decision.rows.size(); ++row) {
      if (decision.rows[row] == 0) continue;
      const std::vector<std::size_t> bands = decision.bands_of(row);
      std::vector<std::string> tests;
      tests.reserve(bands.size());
      for (std::size_t i = 0; i < bands.size(); ++i)
        tests.push_back(describe_band(decision.axes[i], bands[i]));
      for (std::size_t i = 0; i < decision.traits.size(); ++i)
        tests.push_back(decision.traits[i].str(Decision::has_trait(row, i)));
      property(question, fmt::format("when {}", fmt::join(tests, " and ")));
    }
  }

  void print_slot(const Table::Slot& slot) {
    const std::string& resource = table_.resources[slot.cell.resource];
    const Table::Quota* quota = table_.find_quota(slot.holder, slot.cell);
    std::string text = "nominal " + show_amount(quota ? quota->nominal.value : Amount(), resource);
    if (quota && quota->borrowing_limit)
      text += ", borrow " + show_amount(quota->borrowing_limit->value, resource);
    if (quota && quota->lending_limit) text += ", lend " + show_amount(quota->lending_limit->value, resource);
    if (!is_set(table_.holders[slot.holder].queue)) text += ", total " + show_amount(slot.total, resource);
    if (is_set(slot.parent)) {
      text += fmt::format(", kept {}, ceiling {}", show_amount(slot.kept, resource),
                          show_amount(slot.ceiling, resource));
    }
    property(fmt::format("{} on {}", resource, table_.flavors[slot.cell.flavor].name), text);
  }

  const Table& table_;
  std::string out_;
};

}  // namespace

std::string to_text(const Table& table) { return Printer(table).run(); }

}  // namespace kueuec
