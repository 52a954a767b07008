#include "runtime/kube/probes.h"

#include <future>
#include <set>

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration beat_interval = 10s;
/// Well above the longest that the loop may be held up: a credential plugin, or a very large table.
constexpr Clock::duration longest_stall = 120s;
constexpr Clock::duration scrape_timeout = 5s;

}  // namespace

Probes::Probes(EventLoop& loop, std::function<std::string()> render_metrics)
    : loop_(&loop), render_metrics_(std::move(render_metrics)) {
  beat();
}

std::expected<void, std::string> Probes::listen(const std::string& health_address,
                                                const std::string& metrics_address) {
  for (const std::string& address : std::set{health_address, metrics_address}) {
    if (address.empty()) continue;
    auto server = HttpServer::listen(
        address, [this, health = address == health_address, metrics = address == metrics_address](
                     const HttpServer::Request& request) { return answer(health, metrics, request.path); });
    if (!server) return std::unexpected(server.error());
    servers_.push_back(std::move(*server));
  }
  return {};
}

void Probes::beat() {
  last_beat_ = Clock::now();
  loop_->after(beat_interval, [this] { beat(); });
}

HttpServer::Response Probes::answer(bool serves_health, bool serves_metrics, std::string_view path) const {
  const auto verdict = [](bool is_fine, const char* complaint) {
    return is_fine ? HttpServer::Response{200, "ok\n"} : HttpServer::Response{503, complaint};
  };
  if (serves_health && path == "/healthz")
    return verdict(Clock::now() < last_beat_.load() + longest_stall, "the main loop has stalled\n");
  if (serves_health && path == "/readyz") return verdict(is_ready_, "it is starting or stopping\n");
  return serves_metrics && path == "/metrics" ? scrape() : HttpServer::Response{404, "not found\n"};
}

HttpServer::Response Probes::scrape() const {
  const auto task = std::make_shared<std::packaged_task<std::string()>>(render_metrics_);
  std::future<std::string> text = task->get_future();
  loop_->post([task] { (*task)(); });
  if (text.wait_for(scrape_timeout) != std::future_status::ready) return {503, "the controller is busy\n"};
  return {200, text.get(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace kueuec::kube
