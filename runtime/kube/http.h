#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace kueuec::kube {

using Clock = std::chrono::steady_clock;

struct HttpRequest {
  std::string method = "GET";
  /// The path and the query, escaped.
  std::string target;
  std::string accept = "application/json";
  std::string content_type;
  std::string body;
  /// A connection on which a request runs out of time is taken to be dead.
  std::chrono::milliseconds timeout{};
  /// It is kept off the connection that the bulk of the traffic shares.
  bool is_quiet = false;
  /// If set, it gets each line of a successful response as that arrives.
  std::function<void(std::string_view)> on_line;
};

struct HttpResponse {
  /// 0 if no whole response came. The body then says why.
  int status = 0;
  std::string body;
  std::chrono::seconds retry_after{};
};

}  // namespace kueuec::kube
