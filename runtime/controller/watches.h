#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "runtime/kube/cache.h"

namespace kueuec::controller {

/// An optional kind that the cluster does not define has no objects, until it is defined.
enum class Need : std::uint8_t { Required, Optional };

/// Every cache of the controller.
class Watches {
 public:
  explicit Watches(kube::Client& client) : client_(&client) {}

  kube::Cache& add(const kube::Resource& resource, Need need,
                   std::function<void(kube::Change, const Value&)> changed);

  bool are_filled() const;
  /// Why some cache could not be filled, if one could not.
  const std::string& start_failure() const { return start_failure_; }

 private:
  struct Watch {
    Need need;
    bool is_undefined = false;
    std::optional<kube::Cache> cache;

    bool has_started() const { return is_undefined || cache->is_filled(); }
  };

  void on_failure(Watch& watch, const kube::Reply& reply);

  kube::Client* client_;
  std::list<Watch> watches_;
  std::string start_failure_;
};

}  // namespace kueuec::controller
