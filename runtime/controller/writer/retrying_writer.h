#pragma once

#include <functional>
#include <map>
#include <string>

#include "runtime/controller/writer/send.h"
#include "runtime/kube/backoff.h"
#include "runtime/kube/cache.h"
#include "runtime/kube/event_recorder.h"

namespace kueuec::controller {

/// Sends the writes that keep objects other than Workloads as they should be: one at a time for each object,
/// and after a failure, less and less often.
class RetryingWriter {
 public:
  /// `look_again` is called when an object that was written to, or failed to be, can be written to again.
  RetryingWriter(kube::Client& client, kube::EventRecorder* events,
                 std::function<void(const kube::Resource& kind, const std::string& key)> look_again)
      : client_(&client), events_(events), look_again_(std::move(look_again)) {}

  /// If so, `look_again` will be called for it.
  bool is_busy_with(const kube::Resource& kind, const std::string& key) const;
  std::size_t requests_in_flight() const { return requests_in_flight_; }

  /// The object must not be busy. After a success it stays so for `rest`. A write without a description is
  /// not logged.
  void send(Write write, kube::Cache& cache, kube::Clock::duration rest = {});

 private:
  struct RetryState {
    kube::Backoff backoff{std::chrono::milliseconds(100), std::chrono::seconds(30)};
    bool is_busy = false;
    std::string last_failure;
  };
  using Name = std::pair<const kube::Resource*, std::string>;

  kube::Clock::duration on_failure(const Name& name, const Write& write, const kube::Reply& reply);

  kube::Client* client_;
  kube::EventRecorder* events_;
  std::function<void(const kube::Resource&, const std::string&)> look_again_;
  std::map<Name, RetryState> retries_;
  std::size_t requests_in_flight_ = 0;
};

}  // namespace kueuec::controller
