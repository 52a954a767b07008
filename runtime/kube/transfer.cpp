#include "runtime/kube/transfer.h"

#include <new>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "runtime/kube/trust_store.h"

namespace kueuec::kube {
namespace {

constexpr std::chrono::seconds connect_timeout{10};
/// Each request has one, and most bodies are far smaller still.
constexpr long smallest_upload_buffer = 16L << 10U;

// libcurl may not be called from its own callbacks, so this only collects.
std::size_t append_received(char* bytes, std::size_t, std::size_t count, void* received) {
  static_cast<std::string*>(received)->append(bytes, count);
  return count;
}

/// The host and any port, and then any path.
std::pair<std::string_view, std::string_view> split_url(std::string_view url) {
  const std::string_view rest = url.substr(url.find("//") + 2);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  return {authority, rest.substr(authority.size())};
}

bool is_loopback(std::string_view authority) {
  const std::string_view host = authority.substr(0, authority.find(':'));
  return host == "localhost" || host == "127.0.0.1" || authority.starts_with("[::1]");
}

}  // namespace

Transfer::Transfer(const ClusterAccess& access, CredentialCache::Shared credentials, HttpRequest request,
                   Done done)
    : credentials_(std::move(credentials)), request_(std::move(request)), done_(std::move(done)) {
  if (!handle_) throw std::bad_alloc();
  set_route(access);
  set_trust(access);
  set_identity();
  set_message();
}

void Transfer::deliver_lines() {
  if (!received_.contains('\n') || !request_.on_line || status() != 200) return;
  std::string_view rest = received_;
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    request_.on_line(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  // A burst would otherwise leave its buffer behind.
  std::string(rest).swap(received_);
}

std::function<void()> Transfer::finish(CURLcode result) {
  HttpResponse response;
  if (result == CURLE_OK) {
    curl_off_t retry_after = 0;
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &retry_after);
    response = {status(), std::move(received_), std::chrono::seconds(retry_after)};
  } else {
    response.body = error_.front() != '\0' ? error_.data() : curl_easy_strerror(result);
  }
  return [done = std::move(done_), response = std::move(response)] mutable { done(std::move(response)); };
}

void Transfer::set_blob(CURLoption option, std::string& bytes) {
  curl_blob blob{bytes.data(), bytes.size(), CURL_BLOB_NOCOPY};
  set(option, &blob);
}

void Transfer::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

long Transfer::number(CURLINFO about) const {
  long value = 0;
  curl_easy_getinfo(handle(), about, &value);
  return value;
}

void Transfer::set_route(const ClusterAccess& access) {
  const auto [authority, prefix] = split_url(access.server);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(connect_timeout.count()));
  set(CURLOPT_PATH_AS_IS, 1L);
  // As with `kubectl`, the environment's proxy is not for this machine's own addresses.
  if (!access.proxy.empty() || is_loopback(authority)) set(CURLOPT_PROXY, access.proxy.c_str());

  if (access.server_name.empty()) {
    set(CURLOPT_URL, (access.server + request_.target).c_str());
    return;
  }
  // libcurl verifies the name in the URL, so the real address has to be given apart from that.
  const std::string name =
      access.server_name.contains(':') ? '[' + access.server_name + ']' : access.server_name;
  set(CURLOPT_URL, fmt::format("https://{}{}{}", name, prefix, request_.target).c_str());
  detour_.reset(curl_slist_append(nullptr, fmt::format("::{}", authority).c_str()));
  set(CURLOPT_CONNECT_TO, detour_.get());
  add_header(fmt::format("Host: {}", authority));
}

void Transfer::set_trust(const ClusterAccess& access) {
  set(CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  set(CURLOPT_SSL_VERIFYPEER, access.skip_verification ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, access.skip_verification ? 0L : 2L);

  // Left to itself, libcurl looks where the machine that built it had them.
  static const TrustStore system = system_trust_store();
  const auto or_null = [](const std::string& path) { return path.empty() ? nullptr : path.c_str(); };
  const bool has_own = !credentials_->authority.empty();
  set(CURLOPT_CAINFO, has_own ? nullptr : or_null(system.file));
  set(CURLOPT_CAPATH, has_own ? nullptr : or_null(system.folder));
  set(CURLOPT_PROXY_CAINFO, or_null(system.file));
  set(CURLOPT_PROXY_CAPATH, or_null(system.folder));
  if (has_own) set_blob(CURLOPT_CAINFO_BLOB, credentials_->authority);
}

void Transfer::set_identity() {
  if (!credentials_->certificate.empty()) {
    set_blob(CURLOPT_SSLCERT_BLOB, credentials_->certificate);
    set_blob(CURLOPT_SSLKEY_BLOB, credentials_->key);
  }
  if (!credentials_->token.empty()) add_header("Authorization: Bearer " + credentials_->token);
}

void Transfer::set_message() {
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_USERAGENT, "kueuec");
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.timeout.count()));
  add_header("Accept: " + request_.accept);
  if (!request_.body.empty()) {
    add_header("Content-Type: " + request_.content_type);
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_UPLOAD_BUFFERSIZE, smallest_upload_buffer);
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_WRITEFUNCTION, append_received);
  set(CURLOPT_WRITEDATA, &received_);
}

}  // namespace kueuec::kube
