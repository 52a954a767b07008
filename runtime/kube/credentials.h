#pragma once

#include <chrono>
#include <expected>
#include <memory>
#include <optional>
#include <string>

#include "runtime/kube/kubeconfig.h"

namespace kueuec::kube {

struct Credentials {
  std::string token;
  /// PEM.
  std::string certificate;
  std::string key;
};

/// Keeps credentials fresh: it reads a token file again, or runs a plugin again, when their time is up.
class CredentialCache {
 public:
  explicit CredentialCache(const ClusterAccess& access);

  /// This waits for a plugin, if one has to run. The error says why it gave nothing.
  std::expected<std::shared_ptr<Credentials>, std::string> current();
  /// The server has turned down what `current` gave.
  void note_refusal() { expiry_ = std::min(expiry_, earliest_renewal_); }

 private:
  using Time = std::chrono::system_clock::time_point;

  void renew(Time now);

  std::string token_file_;
  std::optional<CredentialPlugin> plugin_;
  /// Never changed, since requests that are under way point into it.
  std::shared_ptr<Credentials> credentials_;
  std::string failure_;
  Time expiry_;
  /// A plugin that fails, or whose answer is refused, is not run for every request.
  Time earliest_renewal_;
};

}  // namespace kueuec::kube
