#include "runtime/kube/probes.h"

#include <future>

#include <llvm/ADT/StringRef.h>

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration beat_interval = 10s;
/// Well above the longest that the loop may be held up, as by a very large table.
constexpr Clock::duration longest_stall = 120s;
constexpr Clock::duration scrape_timeout = 5s;
constexpr std::string_view metrics_path = "/metrics";

}  // namespace

Probes::Probes(Client& client, std::function<std::string()> render_metrics)
    : loop_(&client.loop()),
      render_metrics_(std::move(render_metrics)),
      reviewer_(client, std::string(metrics_path)) {
  beat();
}

std::expected<void, std::string> Probes::listen(const std::string& health_address,
                                                const std::string& metrics_address) {
  const bool is_shared = health_address == metrics_address;
  if (!health_address.empty() && !is_shared) {
    auto server = HttpServer::listen(health_address, std::bind_front(&Probes::answer, this, true, false));
    if (!server) return std::unexpected(server.error());
    health_server_ = std::move(*server);
  }
  if (metrics_address.empty()) return {};
  const auto certificate =
      Certificate::self_signed(std::array{std::string("kueuec")}, std::chrono::years(10));
  return HttpServer::listen(metrics_address, std::bind_front(&Probes::answer, this, is_shared, true),
                            &certificate, HttpServer::Clients::WithOrWithoutTls)
      .transform([this](std::unique_ptr<HttpServer> server) { metrics_server_ = std::move(server); });
}

void Probes::set_certificate(const Certificate& certificate) {
  if (metrics_server_) metrics_server_->set_certificate(certificate);
}

void Probes::beat() {
  last_beat_ = Clock::now();
  loop_->after(beat_interval, [this] { beat(); });
}

HttpServer::Response Probes::answer(bool serves_health, bool serves_metrics,
                                    const HttpServer::Request& request) {
  const std::string_view path = request.path;
  const auto verdict = [](bool is_fine, const char* complaint) {
    return is_fine ? HttpServer::Response{200, "ok\n"} : HttpServer::Response{503, complaint};
  };
  if (serves_health && path == "/healthz")
    return verdict(Clock::now() < last_beat_.load() + longest_stall, "the main loop has stalled\n");
  if (serves_health && path == "/readyz") return verdict(is_ready_, "it is starting or stopping\n");
  return serves_metrics && path == metrics_path ? scrape_if_allowed(request)
                                                : HttpServer::Response{404, "not found\n"};
}

HttpServer::Response Probes::scrape_if_allowed(const HttpServer::Request& request) {
  if (!request.is_encrypted) return {400, "metrics are served over HTTPS\n"};
  const auto header = request.headers.find("authorization");
  llvm::StringRef token = header == request.headers.end() ? llvm::StringRef() : header->second;
  switch (reviewer_.review(token.consume_front_insensitive("bearer ") ? token.trim() : "")) {
    case AccessReviewer::Verdict::Allowed: return scrape();
    case AccessReviewer::Verdict::Unauthenticated:
      return {401, "send a bearer token that the cluster knows\n"};
    case AccessReviewer::Verdict::Forbidden:
      return {403, "this needs the ClusterRole kueuec-metrics-reader\n"};
    case AccessReviewer::Verdict::Unknown: break;
  }
  return {503, "cannot ask the API server whether that is allowed\n"};
}

HttpServer::Response Probes::scrape() const {
  const auto task = std::make_shared<std::packaged_task<std::string()>>(render_metrics_);
  std::future<std::string> text = task->get_future();
  loop_->post([task] { (*task)(); });
  if (text.wait_for(scrape_timeout) != std::future_status::ready) return {503, "the controller is busy\n"};
  return {200, text.get(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace kueuec::kube
