#include "runtime/kube/event_loop.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/kube/channel.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

/// Actions that other threads hand to the loop.
class Mailbox {
 public:
  Mailbox() {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() { close(descriptor_); }

  /// It is readable while there is something to run.
  int descriptor() const { return descriptor_; }

  void post(std::function<void()> action) {
    const std::scoped_lock lock(mutex_);
    actions_.push_back(std::move(action));
    eventfd_write(descriptor_, 1);
  }

  bool await(Clock::duration patience) const {
    pollfd waiting{descriptor_, POLLIN, 0};
    return patience > 0s &&
           poll(&waiting, 1,
                static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count())) > 0;
  }

  void run() {
    std::unique_lock lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
    const std::vector<std::function<void()>> actions = std::exchange(actions_, {});
    lock.unlock();
    for (const std::function<void()>& action : actions) action();
  }

 private:
  int descriptor_ = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  std::mutex mutex_;
  std::vector<std::function<void()>> actions_;
};

}  // namespace

class EventLoop::Impl {
 public:
  explicit Impl(ClusterAccess access) : access_(std::move(access)) {
    when_readable(mailbox_.descriptor(), [this] { mailbox_.run(); });
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    if (host_) std::erase(host_->guests_, this);
  }

  void join(Impl& host) {
    host_ = &host;
    host.guests_.push_back(this);
  }

  void send(HttpRequest request, std::function<void(HttpResponse)> done) {
    ++requests_;
    credential_cache_.use([this, request = std::move(request), done = std::move(done)](
                              std::expected<CredentialCache::Shared, std::string> credentials) mutable {
      if (!credentials) {
        after(0s, std::bind_front(std::move(done), HttpResponse{.body = std::move(credentials.error())}));
        return;
      }
      auto note_and_pass_on = [this, used = *credentials, done = std::move(done)](HttpResponse response) {
        credential_cache_.note_status(used, response.status);
        done(std::move(response));
      };
      Channel& channel = request.is_quiet ? quiet_ : busy_;
      channel.start(access_, std::move(*credentials), std::move(request), std::move(note_and_pass_on),
                    busy_.has_multiplexed());
    });
  }

  void after(Clock::duration delay, std::function<void()> action) {
    timers_.emplace(Clock::now() + delay, std::move(action));
  }

  void post(std::function<void()> action) { mailbox_.post(std::move(action)); }

  void when_readable(int descriptor, std::function<void()> action) {
    descriptors_.push_back({descriptor, CURL_WAIT_POLLIN, 0});
    readers_.push_back(std::move(action));
  }

  void turn(Clock::duration patience) {
    const std::vector<curl_waitfd> waited = wait(patience);
    const auto is_ready = [](const curl_waitfd& each) { return each.revents != 0; };
    if (std::ranges::any_of(std::span(waited).subspan(descriptors_.size(), quiet_sockets_.size()),
                            is_ready) ||
        quiet_.patience() <= 0s) {
      quiet_.attend();
      quiet_sockets_ = quiet_.sockets();
    }
    busy_.attend();
    for (std::size_t i = 0; i < descriptors_.size(); ++i) {
      if (is_ready(waited[i])) readers_[i]();
    }
    const Clock::time_point now = Clock::now();
    while (!timers_.empty() && timers_.begin()->first <= now) timers_.extract(timers_.begin()).mapped()();
    for (Impl* guest : std::vector(guests_)) guest->turn(0s);
  }

  bool await_post(Clock::duration patience) const { return mailbox_.await(patience); }
  std::size_t take_request_count() { return std::exchange(requests_, 0); }
  const std::string& server() const { return access_.server; }

 private:
  Clock::duration time_to_spare() const {
    return std::min(quiet_.patience(), timers_.empty() ? 1h : timers_.begin()->first - Clock::now());
  }

  /// Returns how the callers' descriptors stand, then the quiet sockets, and then those of the guests.
  std::vector<curl_waitfd> wait(Clock::duration patience) {
    std::vector<curl_waitfd> waited = descriptors_;
    waited.append_range(quiet_sockets_);
    for (const Impl* guest : guests_) {
      patience = std::min({patience, guest->time_to_spare(), guest->busy_.patience()});
      waited.append_range(guest->descriptors_);
      waited.append_range(guest->quiet_sockets_);
      waited.append_range(guest->busy_.sockets());
    }
    patience = std::clamp<Clock::duration>(std::min(patience, time_to_spare()), 0s, 1h);
    curl_multi_poll(busy_.handle(), waited.data(), static_cast<unsigned>(waited.size()),
                    static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count()),
                    nullptr);
    return waited;
  }

  ClusterAccess access_;
  Mailbox mailbox_;
  CredentialCache credential_cache_{access_, std::bind_front(&Mailbox::post, &mailbox_)};
  Channel busy_;
  Channel quiet_;
  std::vector<curl_waitfd> quiet_sockets_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::vector<curl_waitfd> descriptors_;
  std::vector<std::function<void()>> readers_;
  std::size_t requests_ = 0;
  Impl* host_ = nullptr;
  std::vector<Impl*> guests_;
};

EventLoop::EventLoop(ClusterAccess access) : impl_(std::make_unique<Impl>(std::move(access))) {}

EventLoop::EventLoop(ClusterAccess access, EventLoop& host) : EventLoop(std::move(access)) {
  impl_->join(*host.impl_);
}

EventLoop::~EventLoop() = default;

void EventLoop::send(HttpRequest request, std::function<void(HttpResponse)> done) {
  impl_->send(std::move(request), std::move(done));
}

void EventLoop::after(Clock::duration delay, std::function<void()> action) {
  impl_->after(delay, std::move(action));
}

void EventLoop::post(std::function<void()> action) { impl_->post(std::move(action)); }

void EventLoop::when_readable(int descriptor, std::function<void()> action) {
  impl_->when_readable(descriptor, std::move(action));
}

void EventLoop::turn(Clock::duration patience) { impl_->turn(patience); }

bool EventLoop::await_post(Clock::duration patience) const { return impl_->await_post(patience); }
std::size_t EventLoop::take_request_count() { return impl_->take_request_count(); }

const std::string& EventLoop::server() const { return impl_->server(); }

}  // namespace kueuec::kube
