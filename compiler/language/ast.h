#pragma once

// What a file says, before any name is resolved or any value has a type.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/base/condition.h"
#include "compiler/base/settings.h"
#include "compiler/base/source.h"
#include "compiler/policy/policy.h"

namespace kueuec::ast {

struct Name : Reference {
  bool is_quoted = false;
};

struct Expression {
  enum class Kind : std::uint8_t {
    Word,
    String,
    Number,
    Percentage,
    List,
    Record,
    Access,
    Comparison,
    Not,
    And,
    Or,
  };

  Kind kind = Kind::Word;
  Span span;
  /// A word, a string without its quotes and escapes, or a number with its sign and without `%`.
  std::string text;
  /// The items of a list, the values of a record, what an access starts from, or what an operator takes.
  std::vector<Expression> operands;
  /// The keys of a record, or the members that an access follows.
  std::vector<Name> names;
  Comparison comparison = Comparison::Less;

  bool is_word(std::string_view word) const { return kind == Kind::Word && text == word; }
};

struct Statement;
using Block = std::vector<Statement>;

/// `borrow AMOUNT` or `lend AMOUNT`.
struct Limit {
  bool is_borrowing = false;
  Span keyword;
  Expression amount;
};

/// `KEY = VALUE`, which in a quota may have limits.
struct Setting {
  Name key;
  Expression value;
  std::vector<Limit> limits;
};

struct Import {
  Name path;
};

/// `KIND NAME [= VALUE] [in PARENT] [{ ... }]`. The grammar says which parts each kind has.
struct Declaration {
  enum class Kind : std::uint8_t {
    Resource,
    Priority,
    Flavor,
    Nodes,
    Policy,
    Cohort,
    ImplicitCohort,
    Queue,
    Workload,
  };

  Kind kind = Kind::Resource;
  Name name;
  std::optional<Expression> value;
  std::optional<Name> parent;
  Block body;
};
constexpr auto spellings(Declaration::Kind) {
  return spelled_as("resource", "priority", "flavor", "nodes", "policy", "cohort", "implicit", "queue",
                    "workload");
}

struct External {
  ExternalKind kind = ExternalKind::Flavor;
  Name name;
};

struct Extension {
  /// A queue or a cohort.
  ExternalKind kind = ExternalKind::Queue;
  Name name;
  Block body;
};

struct Quota {
  Name flavor;
  Block body;
};

struct Use {
  Name policy;
};

struct Without {
  Name policy;
};

struct Preempt {
  PreemptionScope scope = PreemptionScope::Own;
  std::optional<Expression> when;
};

/// `try next flavor when ...` or `keep flavor when ...`.
struct Scan {
  ScanChoice choice = ScanChoice::Stop;
  bool when_borrowing = false;
};

struct Prefer {
  FlavorPreference preference = FlavorPreference::Borrowing;
};

/// `only LIMIT [and LIMIT]...`
struct Only {
  Expression limits;
};

/// `KIND [PATTERN] [, RESOURCE [on FLAVOR]]`
struct Subject {
  Name kind;
  std::optional<Name> pattern;
  std::optional<Name> resource;
  std::optional<Name> flavor;
};

/// `assert|allow PROPERTY(SUBJECT) [COMPARISON BOUND] [within DURATION] [because REASON]`
struct Claim {
  bool is_allow = false;
  Name property;
  std::optional<Subject> subject;
  Spanned<Comparison> comparison;
  std::optional<Expression> bound;
  std::optional<Expression> duration;
  std::optional<Expression> reason;
};

struct Statement {
  using Node = std::variant<Setting, Import, Declaration, External, Extension, Quota, Use, Without, Preempt,
                            Scan, Prefer, Only, Claim>;

  /// Its first word, by which messages call it.
  Reference head;
  /// As much of it as is on its first line.
  Span span;
  Node node;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
};

struct File {
  Block statements;
  /// False if a mistake made the parser leave something out.
  bool is_complete = true;
};

}  // namespace kueuec::ast
