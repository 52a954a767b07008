#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/kube/client.h"
#include "tests/support/test_files.h"
#include "tests/support/yaml.h"

namespace kueuec::testing {

/// Turns the loop until the condition holds. False if it does not within a time that a busy machine allows.
bool eventually(kube::EventLoop& loop, const std::function<bool()>& condition);

/// A port of this machine's loopback that nothing listens on.
int free_port();

/// Turns the loop until the response has come.
kube::HttpResponse send_and_wait(kube::EventLoop& loop, kube::HttpRequest request);

/// What a server answers to a plain GET.
kube::HttpResponse fetch(kube::ClusterAccess server, std::string target);

/// A client whose calls wait for their replies.
class Api {
 public:
  explicit Api(kube::ClusterAccess access) : loop_(std::move(access)), client_(loop_) {}

  kube::EventLoop& loop() { return loop_; }
  kube::Client& client() { return client_; }

  /// `call(&kube::Client::create, resource, object)`
  template <class Verb, class... Arguments>
  kube::Reply call(Verb verb, const Arguments&... arguments) {
    return kube::wait_for(client_, verb, arguments...);
  }

  /// The body of the reply. Fails the running test unless the call succeeds.
  template <class Verb, class... Arguments>
  Value must(Verb verb, const Arguments&... arguments) {
    return body_of(call(verb, arguments...));
  }

 private:
  static Value body_of(kube::Reply reply);

  kube::EventLoop loop_;
  kube::Client client_;
};

/// A real etcd, kube-apiserver and kube-controller-manager, until the end of the scope.
class ControlPlane {
 public:
  explicit ControlPlane(bool has_controllers = true);
  ControlPlane(const ControlPlane&) = delete;
  ControlPlane& operator=(const ControlPlane&) = delete;
  ~ControlPlane();

  /// Holds `server.crt`, `client.crt`, `client.key` and `token`.
  const std::filesystem::path& folder() const { return scratch_.path(); }
  std::string kubeconfig() const { return folder() / "kubeconfig"; }
  kube::ClusterAccess access() const;

  /// That of a new ServiceAccount, which may do nothing.
  std::string token_for(std::string_view namespace_name, std::string_view account) const;
  /// The same server, as whoever has that token.
  kube::ClusterAccess access_with(std::string token) const;

  void stop() const;
  void restart_api_server() const;
  void start_scheduler() const;
  /// Its output. Fails the running test unless it succeeds.
  std::string kubectl(std::vector<std::string> arguments) const;
  /// Its output. Fails the running test if it succeeds.
  std::string kubectl_refusal(std::vector<std::string> arguments) const;
  /// Creates the CustomResourceDefinitions of a file or a folder, and waits until they are served.
  void install(const std::filesystem::path& definitions) const;

 private:
  std::vector<std::string> kubectl_command(std::vector<std::string> arguments) const;
  std::string run(std::vector<std::string> command, bool should_succeed = true) const;

  Scratch scratch_;
};

}  // namespace kueuec::testing
