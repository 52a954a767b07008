#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/write.h"

namespace kueuec::controller {

/// The Kueue objects that show a table on the cluster. They decide nothing, apart from an operator's stop.
class Mirror {
 public:
  explicit Mirror(std::shared_ptr<const Policy> table);

  const Policy& table() const { return *table_; }
  /// The objects of one kind that the table defines.
  std::vector<std::string> keys_of(const kube::Resource& kind) const;

  /// The write that an object needs next, if any. `live` is null if it does not exist. One that has left the
  /// table stays for as long as it `is_in_use`.
  std::optional<Write> next_write(const kube::Resource& kind, const std::string& key, const Value* live,
                                  bool is_in_use) const;

 private:
  std::optional<Write> retire(const kube::Resource& kind, const Value& live, bool is_in_use) const;

  std::shared_ptr<const Policy> table_;
  /// As JSON, by kind and key.
  std::map<std::pair<std::string, std::string>, std::string> objects_;
};

bool is_mirrored(const Value& object);

}  // namespace kueuec::controller
