#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "runtime/kube/cache.h"

namespace kueuec::kube {

enum class Need : std::uint8_t {
  Required,
  /// If the cluster does not define the kind, it has no objects until it is defined.
  Optional,
  /// The same also if listing it has kept failing, as for want of a permission or of its conversion webhook.
  IfReadable,
};

/// Caches that are waited for together.
class Watches {
 public:
  explicit Watches(Client& client) : client_(&client) {}

  Client& client() const { return *client_; }
  Cache& add(const Selection& selection, Need need, std::function<void(Change, const Value&)> changed);

  bool are_filled() const;
  /// Why some cache could not be filled, if one could not.
  const std::string& start_failure() const { return start_failure_; }
  /// From now on, a cache that cannot be filled is only logged.
  void end_start() { is_starting_ = false; }

 private:
  struct Watch {
    Need need;
    /// The start does not wait for it, since it is not defined or cannot be read.
    bool is_skipped = false;
    std::optional<Cache> cache;
    Clock::time_point since = Clock::now();

    bool has_started() const { return is_skipped || cache->is_filled(); }
  };

  void on_failure(Watch& watch, const Reply& reply);

  Client* client_;
  std::list<Watch> watches_;
  bool is_starting_ = true;
  std::string start_failure_;
};

}  // namespace kueuec::kube
