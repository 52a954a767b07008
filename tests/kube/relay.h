#pragma once

#include <atomic>
#include <list>
#include <string_view>
#include <thread>

namespace kueuec::testing {

/// A socket that is connected to a port of this machine's loopback, or -1.
int connect_to(int port);

/// The number at the end of an address or a URL.
int port_of(std::string_view address);

/// Passes TCP connections on to one port of loopback, as a load balancer or a SOCKS proxy does.
class Relay {
 public:
  enum class Protocol : bool { Tcp, Socks5 };

  explicit Relay(int upstream_port, Protocol protocol = Protocol::Tcp);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  int port() const { return port_; }
  int connections() const { return connections_; }
  /// The present connections stay open and take what is sent, but pass nothing on. Later ones work.
  void go_silent() { silent_below_ = connections_.load(); }

 private:
  void accept_all(const std::stop_token& stop);
  void pass_on(const std::stop_token& stop, int client, int number) const;

  int upstream_port_;
  Protocol protocol_;
  int port_ = 0;
  int socket_;
  std::atomic<int> connections_ = 0;
  std::atomic<int> silent_below_ = 0;
  std::jthread acceptor_;
};

}  // namespace kueuec::testing
