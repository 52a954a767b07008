#include "runtime/kube/event_loop.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <mutex>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "runtime/kube/credentials.h"
#include "runtime/kube/owned.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds connect_timeout = 10s;
/// How long a peer may stay silent before its connection is given up.
constexpr std::chrono::milliseconds dead_peer_timeout = 45s;
constexpr std::chrono::seconds keep_alive_interval = 15s;

struct Transfer {
  HttpRequest request;
  std::function<void(HttpResponse)> done;
  std::shared_ptr<Credentials> credentials;
  std::string received;
  std::array<char, CURL_ERROR_SIZE> error{};
  Owned<curl_slist, curl_slist_free_all> headers;
  Owned<CURL, curl_easy_cleanup> handle{curl_easy_init()};

  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle.get(), option, value);
  }

  void set_blob(CURLoption option, std::string& bytes) {
    curl_blob blob{bytes.data(), bytes.size(), CURL_BLOB_NOCOPY};
    set(option, &blob);
  }

  void add_header(const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  long number(CURLINFO about) const {
    long value = 0;
    curl_easy_getinfo(handle.get(), about, &value);
    return value;
  }

  int status() const { return static_cast<int>(number(CURLINFO_RESPONSE_CODE)); }

  void deliver_lines() {
    if (!request.on_line || status() != 200) return;
    std::string_view rest = received;
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      request.on_line(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    received.erase(0, received.size() - rest.size());
  }

  HttpResponse take_response(CURLcode result) {
    if (result != CURLE_OK)
      return {.body = error.front() != '\0' ? error.data() : curl_easy_strerror(result)};
    curl_off_t retry_after = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_RETRY_AFTER, &retry_after);
    return {status(), std::move(received), std::chrono::seconds(retry_after)};
  }
};

// libcurl may not be called from its own callbacks, so this only collects; `turn` delivers.
std::size_t collect(char* bytes, std::size_t, std::size_t count, void* received) {
  static_cast<std::string*>(received)->append(bytes, count);
  return count;
}

// Keep-alives cover only an idle connection. One with unacknowledged data would linger for a quarter of an
// hour, and every new request would join it.
int limit_silence(void*, [[maybe_unused]] curl_socket_t socket, curlsocktype) {
#ifdef TCP_USER_TIMEOUT
  const auto limit = static_cast<unsigned>(dead_peer_timeout.count());
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof limit);
#endif
  return CURL_SOCKOPT_OK;
}

bool is_loopback(std::string_view url) {
  const std::string_view rest = url.substr(url.find("//") + 2);
  const std::string_view host = rest.substr(0, rest.find_first_of(":/"));
  return host == "localhost" || host == "127.0.0.1" || rest.starts_with("[::1]");
}

/// Transfers that share a connection. Whenever libcurl attends to one, it asks the socket on behalf of each.
class Channel {
 public:
  Channel() {
    if (!multi_) throw std::bad_alloc();
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    for (const Transfer& transfer : transfers_) curl_multi_remove_handle(multi_.get(), transfer.handle.get());
  }

  CURLM* handle() const { return multi_.get(); }
  /// Whether its last response came by HTTP/2.
  bool has_multiplexed() const { return has_multiplexed_; }

  /// `prepare` sets its options.
  void start(Transfer transfer, auto prepare) {
    if (!transfer.handle) throw std::bad_alloc();
    Transfer& started = transfers_.emplace_back(std::move(transfer));
    prepare(started);
    curl_multi_add_handle(multi_.get(), started.handle.get());
  }

  /// How long it can wait, unless one of its sockets is ready.
  Clock::duration patience() const {
    long milliseconds = -1;
    curl_multi_timeout(multi_.get(), &milliseconds);
    return milliseconds < 0 ? Clock::duration::max() : std::chrono::milliseconds(milliseconds);
  }

  std::vector<curl_waitfd> sockets() const {
    unsigned count = 0;
    curl_multi_waitfds(multi_.get(), nullptr, 0, &count);
    std::vector<curl_waitfd> found(count);
    curl_multi_waitfds(multi_.get(), found.data(), count, &count);
    found.resize(std::min<std::size_t>(count, found.size()));
    return found;
  }

  /// Moves what can be moved, and runs the callbacks that follow.
  void attend(CredentialCache& credential_cache) {
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    for (Transfer& transfer : transfers_) transfer.deliver_lines();
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      const auto transfer = std::ranges::find(transfers_, message->easy_handle,
                                              [](const Transfer& each) { return each.handle.get(); });
      HttpResponse response = transfer->take_response(message->data.result);
      if (response.status != 0)
        has_multiplexed_ = transfer->number(CURLINFO_HTTP_VERSION) >= CURL_HTTP_VERSION_2_0;
      const auto done = std::move(transfer->done);
      curl_multi_remove_handle(multi_.get(), transfer->handle.get());
      transfers_.erase(transfer);
      if (response.status == 401) credential_cache.note_refusal();
      done(std::move(response));
    }
  }

 private:
  Owned<CURLM, curl_multi_cleanup> multi_{curl_multi_init()};
  /// A list, because libcurl points into each, and callbacks add to it while it is being walked.
  std::list<Transfer> transfers_;
  bool has_multiplexed_ = false;
};

}  // namespace

class EventLoop::Impl {
 public:
  explicit Impl(ClusterAccess access) : access_(std::move(access)), credential_cache_(access_) {}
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
    auto credentials = credential_cache_.current();
    if (!credentials) {
      after(0s, std::bind_front(std::move(done), HttpResponse{.body = std::move(credentials.error())}));
      return;
    }
    Channel& channel = request.is_quiet ? quiet_ : busy_;
    channel.start({std::move(request), std::move(done), std::move(*credentials)}, [this](Transfer& transfer) {
      set_connection(transfer);
      set_identity(transfer);
      set_message(transfer);
    });
  }

  void after(Clock::duration delay, std::function<void()> action) {
    timers_.emplace(Clock::now() + delay, std::move(action));
  }

  void post(std::function<void()> action) {
    const std::scoped_lock lock(posting_);
    posted_.push_back(std::move(action));
    curl_multi_wakeup(busy_.handle());
  }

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
      quiet_.attend(credential_cache_);
      quiet_sockets_ = quiet_.sockets();
    }
    busy_.attend(credential_cache_);
    for (std::size_t i = 0; i < descriptors_.size(); ++i) {
      if (is_ready(waited[i])) readers_[i]();
    }
    for (const std::function<void()>& action : take_posted()) action();
    const Clock::time_point now = Clock::now();
    while (!timers_.empty() && timers_.begin()->first <= now) timers_.extract(timers_.begin()).mapped()();
    for (Impl* guest : std::vector(guests_)) guest->turn(0s);
  }

  const std::string& server() const { return access_.server; }

 private:
  std::vector<std::function<void()>> take_posted() {
    const std::scoped_lock lock(posting_);
    return std::exchange(posted_, {});
  }

  void set_connection(Transfer& transfer) {
    transfer.set(CURLOPT_NOSIGNAL, 1L);
    // Waiting to share a connection that turns out to be HTTP/1.1 can last until the request times out.
    transfer.set(CURLOPT_PIPEWAIT, busy_.has_multiplexed() ? 1L : 0L);
    transfer.set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(connect_timeout.count()));
    transfer.set(CURLOPT_TCP_KEEPALIVE, 1L);
    transfer.set(CURLOPT_TCP_KEEPIDLE, static_cast<long>(keep_alive_interval.count()));
    transfer.set(CURLOPT_TCP_KEEPINTVL, static_cast<long>(keep_alive_interval.count()));
    transfer.set(CURLOPT_SOCKOPTFUNCTION, limit_silence);
    // As with `kubectl`, the environment's proxy is not for this machine's own addresses.
    if (!access_.proxy.empty() || is_loopback(access_.server)) {
      transfer.set(CURLOPT_PROXY, access_.proxy.c_str());
    }
    transfer.set(CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
    transfer.set(CURLOPT_SSL_VERIFYPEER, access_.skip_verification ? 0L : 1L);
    transfer.set(CURLOPT_SSL_VERIFYHOST, access_.skip_verification ? 0L : 2L);
    if (!access_.authority.empty()) {
      transfer.set_blob(CURLOPT_CAINFO_BLOB, access_.authority);
      transfer.set(CURLOPT_CAINFO, nullptr);
      transfer.set(CURLOPT_CAPATH, nullptr);
    }
  }

  static void set_identity(Transfer& transfer) {
    Credentials& credentials = *transfer.credentials;
    if (!credentials.certificate.empty()) {
      transfer.set_blob(CURLOPT_SSLCERT_BLOB, credentials.certificate);
      transfer.set_blob(CURLOPT_SSLKEY_BLOB, credentials.key);
    }
    if (!credentials.token.empty()) transfer.add_header("Authorization: Bearer " + credentials.token);
  }

  void set_message(Transfer& transfer) const {
    const HttpRequest& request = transfer.request;
    transfer.set(CURLOPT_URL, (access_.server + request.target).c_str());
    transfer.set(CURLOPT_PATH_AS_IS, 1L);
    transfer.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    transfer.set(CURLOPT_USERAGENT, "kueuec");
    transfer.set(CURLOPT_TIMEOUT, static_cast<long>(request.timeout.count()));
    transfer.add_header("Accept: " + request.accept);
    if (!request.body.empty()) {
      transfer.add_header("Content-Type: " + request.content_type);
      transfer.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      transfer.set(CURLOPT_POSTFIELDS, request.body.data());
    }
    transfer.set(CURLOPT_HTTPHEADER, transfer.headers.get());
    transfer.set(CURLOPT_ERRORBUFFER, transfer.error.data());
    transfer.set(CURLOPT_WRITEFUNCTION, collect);
    transfer.set(CURLOPT_WRITEDATA, &transfer.received);
  }

  Clock::duration time_to_spare() const {
    return std::min(quiet_.patience(), timers_.empty() ? 1h : timers_.begin()->first - Clock::now());
  }

  /// Returns how the callers' descriptors stand, then the quiet sockets, and then those of the guests.
  std::vector<curl_waitfd> wait(Clock::duration patience) {
    std::vector<curl_waitfd> waited = descriptors_;
    waited.append_range(quiet_sockets_);
    for (const Impl* guest : guests_) {
      patience = std::min({patience, guest->time_to_spare(), guest->busy_.patience()});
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
  CredentialCache credential_cache_;
  Channel busy_;
  Channel quiet_;
  std::vector<curl_waitfd> quiet_sockets_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::vector<curl_waitfd> descriptors_;
  std::vector<std::function<void()>> readers_;
  std::mutex posting_;
  std::vector<std::function<void()>> posted_;
  Impl* host_ = nullptr;
  std::vector<Impl*> guests_;
};

EventLoop::EventLoop(ClusterAccess access) {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  impl_ = std::make_unique<Impl>(std::move(access));
}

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

const std::string& EventLoop::server() const { return impl_->server(); }

}  // namespace kueuec::kube
