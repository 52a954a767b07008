#pragma once

// A small HTTP server. Its implementation is the only place that sees cpp-httplib.

#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/kube/certificate.h"

namespace kueuec::kube {

/// Answers on threads of its own, from when it is made until it is destroyed.
class HttpServer {
 public:
  struct Response {
    int status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
  };
  /// It is good until the handler returns.
  struct Request {
    using Fields = std::multimap<std::string, std::string>;

    bool is_get = false;
    std::string_view path;
    std::string_view body;
    bool is_encrypted = false;
    // These two are filled unless clients are anonymous.
    Fields query;
    /// Their names are in lower case.
    Fields headers;
    /// In PEM, the client's own first. It has proved that it has that one's key, and nothing else is checked.
    std::string_view client_certificates;
  };
  /// Called for each GET and POST, by several threads at once.
  using Handler = std::function<Response(const Request&)>;
  enum class Clients : std::uint8_t { Anonymous, AskedForCertificate, WithOrWithoutTls };

  /// `address` is `HOST:PORT`, or `:PORT` for every interface. With a certificate, it speaks TLS.
  static std::expected<std::unique_ptr<HttpServer>, std::string> listen(
      std::string_view address, Handler handler, const Certificate* certificate = nullptr,
      Clients clients = Clients::Anonymous);

  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// For the connections that are made from now on.
  void set_certificate(const Certificate& certificate);

 private:
  class Impl;
  explicit HttpServer(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace kueuec::kube
