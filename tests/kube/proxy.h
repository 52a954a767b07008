#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "runtime/kube/kubeconfig.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {

/// Stands on loopback between a client and a real API server, and makes requests go wrong.
class Proxy {
 public:
  struct Request {
    std::string method;
    /// The path and the query.
    std::string target;
    std::string body;

    bool is_write() const { return method != "GET"; }
  };

  enum class Treatment : std::uint8_t {
    Pass,
    /// 503, and the server hears nothing of it.
    Fail,
    /// 429, with `Retry-After`.
    Throttle,
    /// 503, with `Retry-After`.
    Drain,
    /// It is carried out, and the connection breaks before the reply.
    LoseReply,
    Delay,
    /// The connection breaks, and it reaches the server only at `release`.
    Hold,
    /// No reply comes for 40 s, and the server hears nothing of it.
    Hang,
    /// 410, as for a page of a list that has expired.
    Gone,
    /// A watch that asks for history which the server no longer has.
    Expire,
    /// A watch stays open, and shows nothing.
    Mute,
  };
  /// Called for one request at a time.
  using Rule = std::function<Treatment(const Request&)>;

  /// Requests go on with the token of `upstream`.
  explicit Proxy(kube::ClusterAccess upstream);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  std::string kubeconfig() const { return scratch_.path() / "kubeconfig"; }
  void set_rule(Rule rule);
  /// Ends every watch, as a server does every few minutes.
  void end_watches();

  /// How many requests have been given that treatment, and carried out as far as it lets them be.
  int count(Treatment treatment) const;
  int held() const;
  /// Sends on the requests that are held, and returns the status of the last reply.
  int release();

 private:
  class Impl;
  Scratch scratch_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kueuec::testing
