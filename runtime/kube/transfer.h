// One request, in libcurl's terms. Only the event loop and its channels include this.
#pragma once

#include <array>
#include <functional>
#include <string>

#include <curl/curl.h>

#include "runtime/kube/credentials.h"
#include "runtime/kube/http.h"
#include "runtime/kube/owned.h"

namespace kueuec::kube {

/// libcurl points into it, so it stays where it was made.
class Transfer {
 public:
  using Done = std::function<void(HttpResponse)>;

  Transfer(const ClusterAccess& access, CredentialCache::Shared credentials, HttpRequest request, Done done);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() = default;

  CURL* handle() const { return handle_.get(); }
  /// Has it wait for a connection that is being made, rather than make its own.
  void expect_multiplexing() { set(CURLOPT_PIPEWAIT, 1L); }
  /// 0 until a response has begun.
  int status() const { return static_cast<int>(number(CURLINFO_RESPONSE_CODE)); }
  bool is_multiplexed() const { return number(CURLINFO_HTTP_VERSION) >= CURL_HTTP_VERSION_2_0; }
  bool has_sent_request() const { return number(CURLINFO_REQUEST_SIZE) > 0; }

  void deliver_lines();
  /// Its callback, bound to its response.
  std::function<void()> finish(CURLcode result);

 private:
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle(), option, value);
  }
  void set_blob(CURLoption option, std::string& bytes);
  void add_header(const std::string& line);
  long number(CURLINFO about) const;

  void set_route(const ClusterAccess& access);
  void set_trust(const ClusterAccess& access);
  void set_identity();
  void set_message();

  CredentialCache::Shared credentials_;
  HttpRequest request_;
  Done done_;
  std::string received_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Owned<curl_slist, curl_slist_free_all> headers_;
  Owned<curl_slist, curl_slist_free_all> detour_;
  Owned<CURL, curl_easy_cleanup> handle_{curl_easy_init()};
};

}  // namespace kueuec::kube
