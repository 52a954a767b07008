#include "tests/kube/proxy.h"

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <httplib.h>

namespace kueuec::testing {

using namespace std::chrono_literals;

class Proxy::Impl {
 public:
  explicit Impl(kube::ClusterAccess upstream) : upstream_(std::move(upstream)) {
    const auto handle = std::bind_front(&Impl::serve, this);
    server_.Get(".*", handle).Post(".*", handle).Put(".*", handle).Patch(".*", handle).Delete(".*", handle);
    // Each watch keeps a thread.
    server_.new_task_queue = [] { return new httplib::ThreadPool(160); };
    server_.set_tcp_nodelay(true).set_keep_alive_timeout(1).set_keep_alive_max_count(1);
    port = server_.bind_to_any_port("127.0.0.1");
    listener_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    is_stopping_ = true;
    server_.stop();
    for (; server_.is_running(); std::this_thread::sleep_for(10ms)) end_watches();
  }

  void end_watches() {
    const std::scoped_lock lock(mutex);
    for (httplib::Client* watch : watches_) watch->stop();
  }

  httplib::Response forward(const httplib::Request& request) const {
    const httplib::Result result = connect().send(request);
    if (result) return *result;
    httplib::Response failure;
    failure.status = 502;
    return failure;
  }

  int port = 0;
  std::mutex mutex;
  Rule rule = [](const Request&) { return Treatment::Pass; };
  std::map<Treatment, int> counts;
  std::vector<httplib::Request> held;

 private:
  httplib::Client connect() const {
    httplib::Client client(upstream_.server);
    client.load_ca_cert_store(upstream_.authority.data(), upstream_.authority.size());
    client.set_bearer_token_auth(upstream_.token);
    client.set_path_encode(false);
    client.set_tcp_nodelay(true);
    client.set_read_timeout(10min);
    return client;
  }

  void serve(const httplib::Request& incoming, httplib::Response& response) {
    httplib::Request request;
    request.method = incoming.method;
    request.path = incoming.target;
    request.body = incoming.body;
    for (const char* name : {"Accept", "Content-Type", "User-Agent"}) {
      if (incoming.has_header(name)) request.set_header(name, incoming.get_header_value(name));
    }
    std::unique_lock lock(mutex);
    const Treatment treatment = rule({request.method, request.path, request.body});
    if (treatment == Treatment::Hold) held.push_back(request);
    lock.unlock();

    treat(treatment, std::move(request), response);
    lock.lock();
    ++counts[treatment];
  }

  void treat(Treatment treatment, httplib::Request request, httplib::Response& response) {
    switch (treatment) {
      case Treatment::Fail: response.status = 503; return;
      case Treatment::Gone: response.status = 410; return;
      case Treatment::Hang:
        for (int tenths = 0; tenths < 400 && !is_stopping_; ++tenths) std::this_thread::sleep_for(100ms);
        response.status = 503;
        return;
      case Treatment::Throttle:
      case Treatment::Drain:
        response.status = treatment == Treatment::Throttle ? 429 : 503;
        response.set_header("Retry-After", "1");
        return;
      case Treatment::LoseReply: forward(request); [[fallthrough]];
      case Treatment::Hold:
        response.set_content_provider(1, "application/json",
                                      [](std::size_t, std::size_t, httplib::DataSink&) { return false; });
        return;
      case Treatment::Delay: std::this_thread::sleep_for(400ms); break;
      case Treatment::Expire:
        request.path =
            std::regex_replace(request.path, std::regex("resourceVersion=[0-9]+"), "resourceVersion=1");
        break;
      case Treatment::Mute: request.path += "&fieldSelector=metadata.name%3Dnothing"; break;
      case Treatment::Pass: break;
    }
    if (request.path.contains("watch=true")) {
      response.set_chunked_content_provider(
          "application/json",
          [this, request](std::size_t, httplib::DataSink& sink) { return stream(request, sink); });
      return;
    }
    const httplib::Response answer = forward(request);
    response.status = answer.status;
    response.set_content(answer.body, "application/json");
  }

  bool stream(httplib::Request request, httplib::DataSink& sink) {
    httplib::Client client = connect();
    request.response_handler = [&](const httplib::Response& head) {
      const std::scoped_lock lock(mutex);
      watches_.insert(&client);
      return head.status == 200;
    };
    request.content_receiver = [&](const char* bytes, std::size_t size, std::size_t, std::size_t) {
      return sink.write(bytes, size);
    };
    client.send(request);
    const std::scoped_lock lock(mutex);
    watches_.erase(&client);
    sink.done();
    return true;
  }

  kube::ClusterAccess upstream_;
  std::set<httplib::Client*> watches_;
  std::atomic<bool> is_stopping_ = false;
  httplib::Server server_;
  std::jthread listener_;
};

Proxy::Proxy(kube::ClusterAccess upstream) : impl_(std::make_unique<Impl>(std::move(upstream))) {
  scratch_.write("kubeconfig",
                 fmt::format("current-context: proxy\n"
                             "contexts: [{{name: proxy, context: {{cluster: proxy}}}}]\n"
                             "clusters: [{{name: proxy, cluster: {{server: 'http://127.0.0.1:{}'}}}}]\n",
                             impl_->port));
}

Proxy::~Proxy() = default;

void Proxy::set_rule(Rule rule) {
  const std::scoped_lock lock(impl_->mutex);
  impl_->rule = std::move(rule);
}

void Proxy::end_watches() { impl_->end_watches(); }

int Proxy::count(Treatment treatment) const {
  const std::scoped_lock lock(impl_->mutex);
  return impl_->counts[treatment];
}

int Proxy::held() const {
  const std::scoped_lock lock(impl_->mutex);
  return static_cast<int>(impl_->held.size());
}

int Proxy::release() {
  std::unique_lock lock(impl_->mutex);
  const std::vector<httplib::Request> requests = std::exchange(impl_->held, {});
  lock.unlock();
  int status = 0;
  for (const httplib::Request& request : requests) status = impl_->forward(request).status;
  return status;
}

}  // namespace kueuec::testing
