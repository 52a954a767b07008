// unused: quotas and limits that no workload can ever meet.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "verifier/checks/checks.h"
#include "verifier/checks/idle_lines.h"

namespace kueuec::verifier {
namespace {

/// Whether the Configuration leaves any request of a pod to be charged as this resource.
bool is_ever_charged(const Configuration& configuration, const std::string& resource) {
  const auto is_output = [&](const Transformation& each) { return each.outputs.contains(resource); };
  const auto is_replaced = [&](const Transformation& each) {
    return each.replaces_input && each.input == resource;
  };
  const auto is_excluded = [&](const std::string& prefix) { return resource.starts_with(prefix); };
  return resource == pods_resource || std::ranges::any_of(configuration.transformations, is_output) ||
         (std::ranges::none_of(configuration.transformations, is_replaced) &&
          std::ranges::none_of(configuration.excluded_prefixes, is_excluded));
}

class Auditor {
 public:
  Auditor(const World& world, const Sharing& sharing, IdleLines& lines, HolderId id, const Metadata& meta)
      : world_(world),
        table_(world.table()),
        sharing_(sharing),
        lines_(lines),
        id_(id),
        holder_(table_.holders[id]),
        meta_(meta),
        kind_(kind_of(holder_)),
        noun_(fmt::format("{} `{}`", spell(kind_), holder_.name)) {}

  void run() {
    const bool knows_tree = sharing_.knows_tree_of(holder_);
    for (const Table::Quota& quota : holder_.quotas) {
      const SlotId id = table_.find_slot(id_, quota.cell);
      const Table::Slot& slot = table_.slots[id];
      const bool is_charged =
          is_ever_charged(world_.given().configuration(), table_.resources[quota.cell.resource]);
      const bool is_spurned = knows_tree && is_charged && !sharing_.has_other_borrower(id);
      Cells* const if_charged = is_spurned && kind_ == SubjectKind::Cohort ? &out_of_reach_ : nullptr;
      weigh(quota.nominal, quota.cell, is_charged ? if_charged : &uncharged_);
      if (quota.borrowing_limit) {
        const bool has_no_lender =
            knows_tree && is_charged && slot.ceiling == slot.total && !slot.total.is_unlimited();
        weigh(*quota.borrowing_limit, quota.cell, has_no_lender ? &unlent_ : nullptr);
      }
      if (quota.lending_limit) weigh(*quota.lending_limit, quota.cell, is_spurned ? &unborrowed_ : nullptr);
    }
    report();
  }

 private:
  /// Cells that are idle for one reason.
  struct Cells {
    std::vector<Cell> cells;
    Span first;
  };

  /// A zero is padding, or says no to something, and is never a wish that goes unmet.
  void weigh(const Spanned<Amount>& amount, Cell cell, Cells* idle) {
    if (!idle || amount.value.is_zero()) {
      lines_.note_effect(amount.span);
      return;
    }
    if (idle->cells.empty()) idle->first = amount.span;
    idle->cells.push_back(cell);
  }

  std::vector<std::string> resources_of(const Cells& idle) const {
    std::set<std::string> names;
    for (const Cell cell : idle.cells) names.insert(table_.resources[cell.resource]);
    return {names.begin(), names.end()};
  }

  /// "cpu and memory on `spot`"
  std::string describe(const Cells& idle) const {
    std::map<FlavorId, std::vector<std::string>> by_flavor;
    for (const Cell cell : idle.cells) by_flavor[cell.flavor].push_back(table_.resources[cell.resource]);
    std::vector<std::string> parts;
    parts.reserve(by_flavor.size());
    for (const auto& [flavor, resources] : by_flavor)
      parts.push_back(
          fmt::format("{} on `{}`", join_words(resources, "and", 3), table_.flavors[flavor].name));
    return join_words(parts, "and", 3);
  }

  void report() {
    const std::string& root = table_.holders[holder_.root].name;
    const auto add = [&](const Cells& cells, Idle idle) {
      if (!cells.cells.empty())
        lines_.note(cells.first, kind_, meta_, std::move(idle),
                    fmt::to_string(fmt::join(resources_of(cells), ",")));
    };
    const std::string never_charged = join_words(resources_of(uncharged_));
    add(uncharged_,
        {fmt::format("{} has quota for {}, which the Configuration excludes or replaces in every request",
                     noun_, never_charged),
         "uncharged " + never_charged});
    add(out_of_reach_,
        {fmt::format("{} has quota for {} that no queue can borrow", noun_, describe(out_of_reach_)), "",
         "a queue borrows only a flavor and resource that it lists, if only with a quota of 0"});
    add(unlent_, {fmt::format("{} may borrow {}, but nobody in cohort `{}` lends it any", noun_,
                              describe(unlent_), root),
                  "unlent " + root});
    add(unborrowed_, {fmt::format("{} lends {}, but no other queue in cohort `{}` can borrow any", noun_,
                                  describe(unborrowed_), root),
                      "unborrowed " + root});
  }

  const World& world_;
  const Table& table_;
  const Sharing& sharing_;
  IdleLines& lines_;
  HolderId id_;
  const Table::Holder& holder_;
  const Metadata& meta_;
  SubjectKind kind_;
  std::string noun_;
  Cells uncharged_;
  Cells out_of_reach_;
  Cells unlent_;
  Cells unborrowed_;
};

}  // namespace

void find_unused_quota(const World& world, const Sharing& sharing, IdleLines& lines) {
  const Policy& policy = world.given();
  for (const HolderId id : world.table().holders.ids()) {
    const Table::Holder& holder = world.table().holders[id];
    const QuotaHolder* written = find_named(policy.cohorts, holder.name);
    if (is_set(holder.queue)) written = find_named(policy.queues, holder.name);
    if (written) Auditor(world, sharing, lines, id, written->meta).run();
  }
}

}  // namespace kueuec::verifier
