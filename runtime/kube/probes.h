#pragma once

#include <atomic>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/kube/clock.h"
#include "runtime/kube/http_server.h"

namespace kueuec::kube {

/// Serves `/healthz`, `/readyz` and `/metrics`.
class Probes {
 public:
  /// `render_metrics` is called on the loop's thread.
  Probes(EventLoop& loop, std::function<std::string()> render_metrics);

  /// Either address may be empty, and both may be the same.
  std::expected<void, std::string> listen(const std::string& health_address,
                                          const std::string& metrics_address);
  void set_ready(bool is_ready) { is_ready_ = is_ready; }

 private:
  void beat();
  HttpServer::Response answer(bool serves_health, bool serves_metrics, std::string_view path) const;
  HttpServer::Response scrape() const;

  EventLoop* loop_;
  std::function<std::string()> render_metrics_;
  std::atomic<Clock::time_point> last_beat_;
  std::atomic<bool> is_ready_ = false;
  std::vector<std::unique_ptr<HttpServer>> servers_;
};

}  // namespace kueuec::kube
