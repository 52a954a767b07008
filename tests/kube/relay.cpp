#include "tests/kube/relay.h"

#include <array>
#include <functional>
#include <string>
#include <system_error>

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace kueuec::testing {
namespace {

constexpr int relay_poll_milliseconds = 50;

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// Whatever the client asks for, it gets the relay's one upstream.
void answer_socks(int client) {
  using namespace std::string_view_literals;
  std::array<char, 512> request{};
  for (const std::string_view answer : {"\5\0"sv, "\5\0\0\1\0\0\0\0\0\0"sv}) {
    if (recv(client, request.data(), request.size(), 0) > 0)
      send(client, answer.data(), answer.size(), MSG_NOSIGNAL);
  }
}

}  // namespace

int connect_to(int port) {
  const int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback(port);
  if (connect(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return made;
  close(made);
  return -1;
}

int port_of(std::string_view address) {
  return std::stoi(std::string(address.substr(address.rfind(':') + 1)));
}

Relay::Relay(int upstream_port, Protocol protocol)
    : upstream_port_(upstream_port),
      protocol_(protocol),
      socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, generic, size) != 0 || listen(socket_, SOMAXCONN) != 0 ||
      getsockname(socket_, generic, &size) != 0)
    throw std::system_error(errno, std::generic_category());
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_all(stop); });
}

Relay::~Relay() {
  acceptor_ = {};
  close(socket_);
}

void Relay::accept_all(const std::stop_token& stop) {
  std::list<std::jthread> threads;
  while (!stop.stop_requested()) {
    if (pollfd waiting{socket_, POLLIN, 0}; poll(&waiting, 1, relay_poll_milliseconds) <= 0) continue;
    const int client = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    threads.emplace_back([this, stop, client, number = connections_++] { pass_on(stop, client, number); });
  }
}

void Relay::pass_on(const std::stop_token& stop, int client, int number) const {
  if (protocol_ == Protocol::Socks5) answer_socks(client);
  std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {connect_to(upstream_port_), POLLIN, 0}}};
  std::array<char, 16384> bytes{};
  for (bool is_open = true; is_open && !stop.stop_requested();) {
    poll(ends.data(), ends.size(), relay_poll_milliseconds);
    for (std::size_t from = 0; from < ends.size(); ++from) {
      if (ends[from].revents == 0) continue;
      const ssize_t count = recv(ends[from].fd, bytes.data(), bytes.size(), 0);
      is_open &= count > 0;
      if (is_open && number >= silent_below_) send(ends[1 - from].fd, bytes.data(), count, MSG_NOSIGNAL);
    }
  }
  for (const pollfd& end : ends) close(end.fd);
}

}  // namespace kueuec::testing
