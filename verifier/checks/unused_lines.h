#pragma once

#include <set>

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// Why a line does nothing for one subject.
struct Idle {
  /// Empty if it has an effect, or may have.
  std::string message;
  /// Findings with one cause are shown as one.
  std::string cause;
  std::string help;
};

/// The findings of `unused`. A line that many queues inherit is unused only if it does nothing for any.
class UnusedLines {
 public:
  explicit UnusedLines(const VerificationContext& context) : context_(context) {}

  /// `resources` are what the line is about, if that is only some of a queue's.
  void note(Span line, SubjectKind kind, const Metadata& owner, Idle idle, std::string_view resources = "");
  void note_effect(Span line) { effective_.insert(line); }
  std::vector<Result> results() &&;

 private:
  const VerificationContext& context_;
  std::set<Span> effective_;
  std::vector<Result> found_;
};

/// Who shares with whom. A queue counts even if it is stopped or broken, since that is meant to pass.
class Sharing {
 public:
  explicit Sharing(const VerificationContext& context);

  /// Whether the input can be trusted to have everybody that the quota node could share with.
  bool knows_tree_of(const Table::QuotaNode& quota_node) const;
  /// Whether some queue of the tree, other than the slot's own, can borrow its flavor resource.
  bool has_other_borrower(SlotId slot) const;

 private:
  bool can_borrow(const Table::Slot& slot) const;
  SlotId top_of(const Table::Slot& slot) const;

  const VerificationContext& context_;
  const Table& table_;
  /// Of each root, and of each of its slots.
  Store<QuotaNodeId, std::size_t> queues_;
  Store<SlotId, std::size_t> borrowers_;
  std::set<QuotaNodeId> cyclic_roots_;
};

void find_unused_quota(const VerificationContext& context, const Sharing& sharing, UnusedLines& lines);

}  // namespace kueuec::verifier
