#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "runtime/kube/client.h"
#include "runtime/kube/meta/event.h"
#include "runtime/kube/rate_limiter.h"

namespace kueuec::kube {

inline constexpr Resource events{"events.k8s.io", "v1", "events", "Event"};

/// Sends events when the API server has time for them. Nothing waits for one, and none is sent twice.
class EventRecorder {
 public:
  EventRecorder(Client& client, std::string controller, std::string identity, RateLimiter rate_limiter)
      : client_(&client),
        controller_(std::move(controller)),
        identity_(std::move(identity)),
        rate_limiter_(rate_limiter) {}

  /// If too many are waiting, the oldest that is no warning is shed.
  void raise(Event event);
  /// Returns how long it will have nothing to do.
  Clock::duration advance();

  std::uint64_t lost() const { return lost_; }

 private:
  struct Raised {
    Event event;
    std::chrono::system_clock::time_point time;
  };

  Value to_object(const Raised& raised) const;

  Client* client_;
  std::string controller_;
  std::string identity_;
  RateLimiter rate_limiter_;
  std::deque<Raised> waiting_;
  std::size_t requests_in_flight_ = 0;
  std::uint64_t lost_ = 0;
  bool is_failing_ = false;
};

}  // namespace kueuec::kube
