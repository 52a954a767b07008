#include "runtime/kube/channel.h"

#include <algorithm>
#include <new>
#include <utility>

namespace kueuec::kube {

Channel::Channel() { reconnect(); }

Channel::~Channel() {
  for (const Transfer& transfer : transfers_) curl_multi_remove_handle(handle(), transfer.handle());
}

void Channel::start(const ClusterAccess& access, CredentialCache::Shared credentials, HttpRequest request,
                    Transfer::Done done, bool is_multiplexed) {
  Transfer& transfer =
      transfers_.emplace_back(access, std::move(credentials), std::move(request), std::move(done));
  // Waiting to share a connection that turns out to be HTTP/1.1 can last until the request times out.
  if (is_multiplexed) transfer.expect_multiplexing();
  has_multiplexed_ |= is_multiplexed;
  curl_multi_add_handle(handle(), transfer.handle());
}

Clock::duration Channel::patience() const {
  long milliseconds = -1;
  curl_multi_timeout(handle(), &milliseconds);
  return milliseconds < 0 ? Clock::duration::max() : std::chrono::milliseconds(milliseconds);
}

std::vector<curl_waitfd> Channel::sockets() const {
  unsigned count = 0;
  curl_multi_waitfds(handle(), nullptr, 0, &count);
  std::vector<curl_waitfd> found(count);
  curl_multi_waitfds(handle(), found.data(), count, &count);
  found.resize(std::min<std::size_t>(count, found.size()));
  return found;
}

void Channel::attend() {
  int count = 0;
  curl_multi_perform(handle(), &count);
  for (Transfer& transfer : transfers_) transfer.deliver_lines();

  std::vector<std::function<void()>> callbacks;
  bool has_dead_connection = false;
  while (const CURLMsg* message = curl_multi_info_read(handle(), &count)) {
    const auto transfer = std::ranges::find(transfers_, message->easy_handle, &Transfer::handle);
    const CURLcode result = message->data.result;
    if (transfer->status() != 0) has_multiplexed_ = transfer->is_multiplexed();
    has_dead_connection |= result == CURLE_OPERATION_TIMEDOUT && transfer->has_sent_request();
    callbacks.push_back(transfer->finish(result));
    curl_multi_remove_handle(handle(), transfer->handle());
    transfers_.erase(transfer);
  }

  // The first requests each open a connection, before it is known that one would do.
  if (!callbacks.empty()) curl_multi_setopt(handle(), CURLMOPT_MAXCONNECTS, has_multiplexed_ ? 1L : 0L);
  // Under HTTP/2, libcurl would give up only the stream, and send the next request the same way.
  if (has_dead_connection && has_multiplexed_) {
    for (Transfer& transfer : transfers_) {
      callbacks.push_back(transfer.finish(CURLE_OPERATION_TIMEDOUT));
      curl_multi_remove_handle(handle(), transfer.handle());
    }
    transfers_.clear();
    reconnect();
  }
  for (const std::function<void()>& callback : callbacks) callback();
}

void Channel::reconnect() {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_.reset(curl_multi_init());
  if (!multi_) throw std::bad_alloc();
}

}  // namespace kueuec::kube
