#pragma once

#include <csignal>

#include "runtime/kube/event_loop.h"

namespace kueuec::kube {

/// Turns SIGINT and SIGTERM into input for an event loop, until the end of the scope. It must be made before
/// any thread is, since a thread that does not block them would be ended by them.
class StopSignals {
 public:
  explicit StopSignals(EventLoop& loop);
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  bool have_arrived() const { return have_arrived_; }

 private:
  void take();

  int descriptor_;
  sigset_t previous_mask_{};
  bool have_arrived_ = false;
};

}  // namespace kueuec::kube
