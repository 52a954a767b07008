#include "verifier/checks/unused_lines.h"

#include <fmt/format.h>

namespace kueuec::verifier {

void UnusedLines::note(Span line, SubjectKind kind, const Metadata& owner, Idle idle,
                       std::string_view resources) {
  // What is only context is somebody else's to tidy.
  if (idle.message.empty() || owner.is_context) {
    note_effect(line);
    return;
  }
  const bool is_of_resources = kind == SubjectKind::Queue && !resources.empty();
  found_.push_back({.check = Check::Unused,
                    .subject_kind = is_of_resources ? SubjectKind::Resource : kind,
                    .subject = is_of_resources ? fmt::format("{}:{}", owner.key(), resources) : owner.key(),
                    .span = line,
                    .level = Level::Note,
                    .evidence = Counterexample::without_run(),
                    .message = std::move(idle.message),
                    .help = std::move(idle.help),
                    .cause = idle.cause,
                    .aspect = idle.cause});
}

std::vector<Result> UnusedLines::results() && {
  std::set<std::pair<std::string, std::string>> said;
  std::vector<Result> results;
  for (Result& result : found_) {
    if (!effective_.contains(result.span) && context_.asks_about(result.subject) &&
        said.emplace(result.message, result.cause).second)
      results.push_back(std::move(result));
  }
  return results;
}

Sharing::Sharing(const VerificationContext& context)
    : context_(context),
      table_(context.table()),
      queues_(table_.quota_nodes.size()),
      borrowers_(table_.slots.size()) {
  for (const Table::Queue& queue : table_.queues) {
    const QuotaNodeId root = table_.quota_nodes[queue.quota_node].root;
    ++queues_[root];
    if (std::ranges::contains(queue.faults, FaultKind::CohortCycle, &Table::Fault::kind))
      cyclic_roots_.insert(root);
  }
  for (const Table::Slot& slot : table_.slots) {
    if (can_borrow(slot)) ++borrowers_[top_of(slot)];
  }
}

bool Sharing::knows_tree_of(const Table::QuotaNode& quota_node) const {
  // A cohort with no other queue here is most likely waiting for some, or has them in another repository.
  const bool has_company = queues_[quota_node.root] > (is_set(quota_node.queue) ? 1U : 0U);
  return (has_company || context_.options().complete) && context_.doubt_about(quota_node.root).empty() &&
         !cyclic_roots_.contains(quota_node.root);
}

bool Sharing::has_other_borrower(SlotId slot) const {
  return borrowers_[top_of(table_.slots[slot])] > (can_borrow(table_.slots[slot]) ? 1U : 0U);
}

bool Sharing::can_borrow(const Table::Slot& slot) const {
  return is_set(table_.quota_nodes[slot.quota_node].queue) && slot.potential_available > slot.total;
}

SlotId Sharing::top_of(const Table::Slot& slot) const {
  return table_.find_slot(table_.quota_nodes[slot.quota_node].root, slot.flavor_resource);
}

}  // namespace kueuec::verifier
