#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

namespace kueuec::kube {

/// A program that prints credentials, as a kubeconfig's `exec` names one.
struct CredentialPlugin {
  std::vector<std::string> command;
  /// `NAME=VALUE`, beyond our own environment.
  std::vector<std::string> variables;
  std::string api_version;
  /// What to tell a user who does not have it.
  std::string install_hint;
};

/// Where an API server is, how to recognise it, and who we are to it.
struct ClusterAccess {
  /// A URL with no final slash.
  std::string server;
  /// PEM. If it is empty, the system's authorities are trusted.
  std::string authority;
  /// What the server's certificate must be for, if not the URL's host.
  std::string server_name;
  bool skip_verification = false;
  std::string proxy;

  std::string token;
  /// PEM.
  std::string client_certificate;
  std::string client_key;
  std::optional<CredentialPlugin> plugin;

  // Where newer ones may appear.
  std::string authority_file;
  std::string token_file;
  std::string client_certificate_file;
  std::string client_key_file;
};

/// The places where a process looks for a cluster that it was not told of.
struct Environment {
  /// `$KUBECONFIG`: paths separated by colons.
  std::string kubeconfigs;
  std::string home;
  std::string service_host;
  std::string service_port;
  std::string service_account_folder;

  static Environment of_this_process();
};

/// Reads `kubeconfig` or, if that is empty, the first of `$KUBECONFIG`, `~/.kube/config` and a pod's service
/// account. A setting that would change how we connect, and is not supported, is an error.
std::expected<ClusterAccess, std::string> find_cluster(const std::string& kubeconfig,
                                                       const Environment& environment);

/// Reads a kubeconfig whose author may not be trusted with this machine. It must hold all that it needs: a
/// setting that would run a program, read a file or skip verification is an error. `name` is for messages.
std::expected<ClusterAccess, std::string> read_self_contained(const std::string& name, std::string text);

std::expected<std::string, std::string> read_token(const std::string& path);

}  // namespace kueuec::kube
