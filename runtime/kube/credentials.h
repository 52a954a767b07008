#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "compiler/base/time.h"
#include "runtime/kube/kubeconfig.h"

namespace kueuec::kube {

/// How a server and we recognise each other. All but the token are in PEM.
struct Credentials {
  std::string token;
  std::string certificate;
  std::string key;
  std::string authority;

  bool operator==(const Credentials&) const = default;
};

/// Keeps credentials fresh, by reading their files again or running their plugin again. A plugin runs on a
/// thread of its own, and meanwhile the old credentials serve until the server refuses them.
class CredentialCache {
 public:
  /// Never changed, since requests that are under way point into them.
  using Shared = std::shared_ptr<Credentials>;
  using User = std::function<void(std::expected<Shared, std::string>)>;
  /// Has the cache's own thread run something.
  using Post = std::function<void(std::function<void()>)>;

  CredentialCache(const ClusterAccess& access, Post post);

  /// Calls `user` at once, unless a plugin has to answer first. The error says why that gave nothing.
  void use(User user);
  /// Of a request that was made with these. The status is 0 if no response came.
  void note_status(const Shared& used, int status);

 private:
  using Time = std::chrono::system_clock::time_point;

  struct Issued {
    Credentials credentials;
    std::optional<Instant> expiry;
  };

  static std::expected<Issued, std::string> ask(const CredentialPlugin& plugin);
  void read_files();
  void run_plugin();
  void take(std::expected<Issued, std::string> issued);

  const ClusterAccess* access_;
  Post post_;
  Shared credentials_;
  Time files_due_;
  Time plugin_due_;
  /// A plugin that fails, or whose answer is refused, is not run for every request.
  Time plugin_rests_until_;
  Time expiry_;
  bool needs_plugin_;
  bool is_plugin_running_ = false;
  std::string failure_;
  std::vector<User> waiting_;
  std::jthread plugin_thread_;
};

}  // namespace kueuec::kube
