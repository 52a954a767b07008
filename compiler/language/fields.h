#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/language/ast.h"

namespace kueuec::language {

/// The settings of a block, or the entries of a record, whose keys are fixed. Whatever is unknown, repeated
/// or out of place is reported and left out. `place` is what messages call the whole, such as "a flavor".
class Fields {
 public:
  using Keys = std::span<const std::string_view>;

  Fields(const ast::Block& block, Keys keys, std::string_view place, Diagnostics& diagnostics);
  Fields(const ast::Expression& record, Keys keys, std::string_view place, Diagnostics& diagnostics);

  /// The value of a key, or null.
  const ast::Expression* operator[](std::string_view key) const;

 private:
  struct Entry {
    const ast::Name* key;
    const ast::Expression* value;
  };

  void add(Entry entry, Keys keys, std::string_view place, Diagnostics& diagnostics);

  std::vector<Entry> entries_;
};

void report_unknown_key(const Reference& key, Fields::Keys keys, std::string_view place,
                        Diagnostics& diagnostics);
void report_repeated_key(const Reference& key, Span first, Diagnostics& diagnostics);
/// Reports a statement that does not belong in `place`, and says where it does.
void report_misplaced(const ast::Statement& statement, std::string_view place, Diagnostics& diagnostics);
/// Reports `borrow` and `lend` on a setting that is not a quota.
void refuse_limits(const ast::Setting& setting, Diagnostics& diagnostics);

/// A guess at what `typed` was meant to be, or else all the choices.
std::string suggest(std::string_view typed, std::span<const std::string_view> choices);

}  // namespace kueuec::language
