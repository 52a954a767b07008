#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "runtime/kube/backoff.h"
#include "runtime/kube/lease.h"
#include "runtime/kube/work_queue.h"

namespace kueuec::controller {

/// Keeps a former leader's admission from landing after its successor has given the same quota to another.
///
/// No clock can promise that: a process can be paused, and a request delayed, for any length of time. So a
/// leader first notes in the Lease which version of a Workload it is about to admit, which succeeds only
/// while it leads. Its successor changes each of those Workloads before it reads the cluster, after which the
/// old write has either landed or must conflict.
class Fence {
 public:
  /// The Lease must be held. This starts to deal with what the last leader noted.
  Fence(kube::Client& client, kube::Lease& lease);
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() = default;

  /// Whether no write of an earlier leader can reserve quota any more. Nothing else may be called before.
  bool is_past_settled() const { return unsettled_ == 0; }

  /// Whether quota may be reserved for that version of a Workload. If not, its key comes up in
  /// `to_ask_again`.
  bool clears(const std::string& key, std::string_view version);
  kube::WorkQueue& to_ask_again() { return to_ask_again_; }
  /// No write that we made to reserve quota for it can succeed any more.
  void forget(const std::string& key);

  /// Notes, in one write, all that `clears` was asked since the last.
  void flush();

 private:
  struct Intent {
    enum class Stage : std::uint8_t { New, OnItsWay, Noted };

    std::string version;
    Stage stage = Stage::New;
  };

  void settle(const std::string& key, const std::string& version, kube::Backoff backoff);
  void on_noted();

  kube::Client* client_;
  kube::Lease* lease_;
  std::size_t unsettled_ = 0;

  std::map<std::string, Intent, std::less<>> intents_;
  /// Those for which the note had no room.
  kube::WorkQueue turned_away_;
  kube::WorkQueue to_ask_again_;
  bool has_news_ = false;
  bool is_writing_ = false;
};

}  // namespace kueuec::controller
