#pragma once

#include <list>
#include <vector>

#include "runtime/kube/transfer.h"

namespace kueuec::kube {

/// Transfers that share a connection. Whenever libcurl attends to one, it asks the socket on behalf of each.
class Channel {
 public:
  Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  CURLM* handle() const { return multi_.get(); }
  /// Whether its last response came by HTTP/2.
  bool has_multiplexed() const { return has_multiplexed_; }

  /// `is_multiplexed` says what is known of the server.
  void start(const ClusterAccess& access, CredentialCache::Shared credentials, HttpRequest request,
             Transfer::Done done, bool is_multiplexed);
  /// How long it can wait, unless one of its sockets is ready.
  Clock::duration patience() const;
  std::vector<curl_waitfd> sockets() const;
  /// Moves what can be moved, and runs the callbacks that follow.
  void attend();

 private:
  void reconnect();

  Owned<CURLM, curl_multi_cleanup> multi_;
  /// A list, because libcurl points into each, and callbacks add to it while it is being walked.
  std::list<Transfer> transfers_;
  bool has_multiplexed_ = false;
};

}  // namespace kueuec::kube
