#include "runtime/kube/http_server.h"

#include <climits>
#include <cstdint>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <httplib.h>
#include <llvm/ADT/StringExtras.h>

#include "runtime/kube/connections.h"
#include "runtime/kube/owned.h"

namespace kueuec::kube {
namespace {

/// A conversion can be of a whole page of a list.
constexpr std::size_t max_body_bytes = std::size_t{64} << 20U;
/// Only the webhooks read a body.
constexpr std::size_t max_unused_body_bytes = std::size_t{64} << 10U;
/// Longer than an API server keeps an idle connection, so that it never writes to one that we have closed.
constexpr time_t keep_alive_seconds = 120;
constexpr std::size_t max_path_segments = 10;

/// `Connections` has the threads.
class WithoutThreads final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> accept) override {
    accept();
    return true;
  }
  void shutdown() override {}
};

/// One connection, on a blocking socket. The library's own streams poll around every read and write, and
/// decrypt a header byte by byte, which was half of what a review cost.
class SocketStream final : public httplib::Stream {
 public:
  SocketStream(socket_t socket, Owned<SSL, SSL_free> tls) : socket_(socket), tls_(std::move(tls)) {}

  /// With `allows_plain`, a client may do without TLS.
  bool shake_hands(bool allows_plain) {
    constexpr char tls_handshake = 0x16;
    if (char first = 0; allows_plain && recv(socket_, &first, 1, MSG_PEEK) == 1 && first != tls_handshake)
      tls_.reset();
    return !tls_ || (SSL_set_fd(tls_.get(), socket_) == 1 && SSL_accept(tls_.get()) == 1);
  }

  bool is_encrypted() const { return tls_ != nullptr; }

  std::string client_certificates() const {
    X509* own = tls_ ? SSL_get0_peer_certificate(tls_.get()) : nullptr;
    if (!own) return "";
    std::string pem = to_pem(own);
    const STACK_OF(X509)* issuers = SSL_get_peer_cert_chain(tls_.get());
    for (int index = 0; index < sk_X509_num(issuers); ++index) pem += to_pem(sk_X509_value(issuers, index));
    return pem;
  }

  /// False once the peer has closed, or has been silent for too long.
  bool await_input() {
    if (!unread_.empty()) return true;
    if (!flush()) return false;
    const ssize_t count = tls_ ? SSL_read(tls_.get(), buffer_.data(), static_cast<int>(buffer_.size()))
                               : recv(socket_, buffer_.data(), buffer_.size(), 0);
    unread_ = {buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
    return count > 0;
  }

  ssize_t read(char* bytes, std::size_t size) override {
    if (!await_input()) return -1;
    const std::size_t count = unread_.copy(bytes, size);
    unread_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }

  /// The head of a response and its body then go out as one.
  ssize_t write(const char* bytes, std::size_t size) override {
    unwritten_.append(bytes, size);
    return static_cast<ssize_t>(size);
  }

  bool flush() {
    const std::string bytes = std::exchange(unwritten_, {});
    for (std::string_view rest = bytes; !rest.empty();) {
      const ssize_t count = tls_ ? SSL_write(tls_.get(), rest.data(),
                                             static_cast<int>(std::min<std::size_t>(rest.size(), INT_MAX)))
                                 : send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (count <= 0) return false;
      rest.remove_prefix(count);
    }
    return true;
  }

  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return socket_; }
  time_t duration() const override { return 0; }

 private:
  socket_t socket_;
  Owned<SSL, SSL_free> tls_;
  std::array<char, 8192> buffer_{};
  std::string_view unread_;
  std::string unwritten_;
};

struct Peer {
  Connections::Connection* connection = nullptr;
  bool is_encrypted = false;
  std::string certificates;
};

/// The one that this thread serves. The library has no other way to pass something to a handler.
Peer& current_peer() {
  thread_local Peer peer;
  return peer;
}

HttpServer::Request as_request(const httplib::Request& request, HttpServer::Clients clients) {
  HttpServer::Request ours{request.method == "GET", request.path, request.body, current_peer().is_encrypted};
  if (clients == HttpServer::Clients::Anonymous) return ours;
  ours.query.insert_range(request.params);
  for (const auto& [name, value] : request.headers)
    ours.headers.emplace(llvm::StringRef(name).lower(), value);
  ours.client_certificates = current_peer().certificates;
  return ours;
}

}  // namespace

class HttpServer::Impl final : public httplib::Server {
 public:
  explicit Impl(Clients clients) : clients_(clients) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() override { stop(); }

  void start() {
    listener_ = std::jthread([this] { listen_after_bind(); });
    wait_until_ready();
  }

  void set_certificate(const Certificate& certificate) {
    Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_server_method()));
    if (!context || !httplib::tls::update_server_cert(context.get(), certificate.pem.c_str(),
                                                      certificate.key.c_str(), nullptr))
      throw std::runtime_error("OpenSSL cannot serve a certificate that it has accepted");
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_read_ahead(context.get(), 1);
    if (clients_ == Clients::AskedForCertificate) {
      SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
      // A session that is resumed does not bring the client's chain.
      SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
      SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
      SSL_CTX_set_num_tickets(context.get(), 0);
    }
    const std::scoped_lock lock(mutex_);
    tls_ = std::move(context);
  }

 private:
  bool process_and_close_socket(socket_t socket) override {
    connections_.add(socket, std::bind_front(&Impl::serve, this));
    return true;
  }

  void serve(Connections::Connection& connection) {
    const socket_t socket = connection.socket();
    std::unique_lock lock(mutex_);
    SocketStream stream(socket, Owned<SSL, SSL_free>(tls_ ? SSL_new(tls_.get()) : nullptr));
    lock.unlock();
    if (!stream.shake_hands(clients_ == Clients::WithOrWithoutTls)) return;

    current_peer() = {&connection, stream.is_encrypted(), stream.client_certificates()};
    const timeval patience{.tv_sec = keep_alive_seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    for (bool is_closed = false; !is_closed && svr_sock_ != INVALID_SOCKET && stream.await_input();) {
      const bool goes_on = process_request(stream, "", 0, "", 0, false, is_closed, {});
      if (!stream.flush() || !goes_on) break;
    }
  }

  Clients clients_;
  std::mutex mutex_;
  Owned<SSL_CTX, SSL_CTX_free> tls_;
  Connections connections_;
  std::jthread listener_;
};

std::expected<std::unique_ptr<HttpServer>, std::string> HttpServer::listen(std::string_view address,
                                                                           Handler handler,
                                                                           const Certificate* certificate,
                                                                           Clients clients) {
  const auto [host, port_text] = llvm::StringRef(address).rsplit(':');
  std::uint16_t port = 0;
  if (!llvm::to_integer(port_text, port, 10) || port == 0)
    return std::unexpected(fmt::format("`{}` is not an address like `127.0.0.1:8081` or `:8081`", address));

  auto server = std::make_unique<Impl>(clients);
  if (certificate) server->set_certificate(*certificate);
  const auto answer = [handler = std::move(handler), clients](const httplib::Request& request,
                                                              httplib::Response& out) {
    current_peer().connection->begin_answer();
    Response response = handler(as_request(request, clients));
    current_peer().connection->end_answer();
    out.status = response.status;
    out.set_content(std::move(response.body), response.content_type);
  };
  // The library's regular expressions recurse for each character of a path, so there is a plain route for
  // each depth.
  for (std::string route = "/:a"; route.size() < 3 * max_path_segments;) {
    server->Get(route, answer).Post(route, answer);
    route += fmt::format("/:{}", static_cast<char>(route.back() + 1));
  }
  server->new_task_queue = [] { return new WithoutThreads; };
  server->set_tcp_nodelay(true).set_payload_max_length(
      clients == Clients::Anonymous && certificate != nullptr ? max_body_bytes : max_unused_body_bytes);

  // The library would share the port with whoever has it already.
  server->set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  const bool is_bound = host.empty()
                            ? server->bind_to_port("::", port) || server->bind_to_port("0.0.0.0", port)
                            : server->bind_to_port(host.ltrim('[').rtrim(']').str(), port);
  if (!is_bound)
    return std::unexpected(fmt::format("cannot listen on {}: it is in use, or not this machine's", address));
  server->start();
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(server)));
}

HttpServer::HttpServer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

HttpServer::~HttpServer() = default;

void HttpServer::set_certificate(const Certificate& certificate) { impl_->set_certificate(certificate); }

}  // namespace kueuec::kube
