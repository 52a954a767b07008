#pragma once

#include <atomic>
#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "runtime/kube/access_reviewer.h"
#include "runtime/kube/clock.h"
#include "runtime/kube/http_server.h"

namespace kueuec::kube {

/// Serves `/healthz` and `/readyz` to anyone, and `/metrics` over TLS to those whom the API server allows.
class Probes {
 public:
  /// `render_metrics` is called on the loop's thread.
  Probes(Client& client, std::function<std::string()> render_metrics);

  /// Either address may be empty, and both may be the same.
  std::expected<void, std::string> listen(const std::string& health_address,
                                          const std::string& metrics_address);
  /// Until this is called, the metrics have a certificate that nobody can verify.
  void set_certificate(const Certificate& certificate);
  void set_ready(bool is_ready) { is_ready_ = is_ready; }

 private:
  void beat();
  HttpServer::Response answer(bool serves_health, bool serves_metrics, const HttpServer::Request& request);
  HttpServer::Response scrape_if_allowed(const HttpServer::Request& request);
  HttpServer::Response scrape() const;

  EventLoop* loop_;
  std::function<std::string()> render_metrics_;
  std::atomic<Clock::time_point> last_beat_;
  std::atomic<bool> is_ready_ = false;
  AccessReviewer reviewer_;
  std::unique_ptr<HttpServer> health_server_;
  std::unique_ptr<HttpServer> metrics_server_;
};

}  // namespace kueuec::kube
