#pragma once

// Values as a person would write them in the language.

#include <map>
#include <string>
#include <vector>

#include "compiler/policy/policy.h"

namespace kueuec::importing {

/// Statements, each of which may be a block.
using Lines = std::vector<std::string>;

/// On one line if it is one statement. The formatter breaks it if that is too long.
std::string block(const std::string& head, const Lines& body);
std::string list_of(const Lines& items);
std::string strings(const std::vector<Reference>& texts);
std::string record(const Labels& labels);
std::string amount(Quantity quantity);
std::string print_value(const Value& value);
std::string print_tolerations(const std::vector<Toleration>& tolerations);
std::string print_taints(const std::vector<Taint>& taints);
/// The setting for what an object has beyond the `common` labels and annotations, if anything.
void add_metadata(const Metadata& meta, const Metadata& common, Lines& lines);

/// Short names for resources that have a domain.
class Aliases {
 public:
  explicit Aliases(const Policy& policy);

  const Lines& declarations() const { return declarations_; }
  const std::string& operator[](const std::string& resource) const { return names_.at(resource); }

 private:
  std::map<std::string, std::string> names_;
  Lines declarations_;
};

}  // namespace kueuec::importing
