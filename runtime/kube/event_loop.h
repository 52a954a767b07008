#pragma once

// HTTP and timers on one thread.

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/kube/http.h"
#include "runtime/kube/kubeconfig.h"

namespace kueuec::kube {

/// Any number of requests to one server, sharing two connections where it speaks HTTP/2.
///
/// Callbacks run only inside `turn`, and may start further requests and timers. Those that are outstanding
/// when the loop is destroyed never run.
class EventLoop {
 public:
  explicit EventLoop(ClusterAccess access);
  /// For another server. It is turned whenever `host` is, and must not be destroyed during a turn.
  EventLoop(ClusterAccess access, EventLoop& host);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void send(HttpRequest request, std::function<void(HttpResponse)> done);
  void after(Clock::duration delay, std::function<void()> action);
  /// Runs `action` in the next turn. Unlike the rest, this may be called from any thread.
  void post(std::function<void()> action);
  /// Runs `action` in every turn in which the file descriptor has something to read.
  void when_readable(int descriptor, std::function<void()> action);

  /// Waits until something happens, but no longer than `patience`, and runs the callbacks that are due.
  void turn(Clock::duration patience);

  /// Waits that long, or until something is posted, and says whether something was. It runs no callback.
  bool await_post(Clock::duration patience) const;
  /// How many were sent since the last call.
  std::size_t take_request_count();

  const std::string& server() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kueuec::kube
