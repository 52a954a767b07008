#pragma once

#include <expected>
#include <optional>
#include <string>

#include "runtime/controller/multikueue/remote_client.h"
#include "runtime/kube/clock.h"

namespace kueuec::controller {

/// Keeps a connection to one MultiKueueCluster, under the kubeconfig that it has at the time.
///
/// It must last as long as the manager's loop is turned.
class WorkerCluster {
 public:
  /// Why there is no connection, in the terms of the `Active` condition.
  struct Trouble {
    std::string_view reason;
    std::string message;
  };

  WorkerCluster(std::string name, kube::Client& manager, const Settings& settings,
                RemoteClient::Changed changed)
      : name_(std::move(name)), manager_(&manager), settings_(&settings), changed_(std::move(changed)) {}
  WorkerCluster(const WorkerCluster&) = delete;
  WorkerCluster& operator=(const WorkerCluster&) = delete;
  ~WorkerCluster() = default;

  /// The `spec` of its MultiKueueCluster, or why there is none.
  void set_source(std::expected<Value, std::string> source);
  /// Returns how long it will have nothing to do. It must not be called while the loop is being turned.
  kube::Clock::duration advance();
  /// Whether `contact` or `trouble` has changed since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

  RemoteWorkload::Contact contact() const { return contact_; }
  const Trouble& trouble() const { return trouble_; }
  /// Null unless it is reachable.
  RemoteClient* client() { return contact_ == RemoteWorkload::Contact::Reachable ? &*client_ : nullptr; }
  /// `kind` is that of the Workload's job, or null.
  RemoteWorkload remote_of(const std::string& key, const JobKind* kind) const;

 private:
  using Kubeconfig = std::expected<std::string, std::string>;

  void fetch_kubeconfig();
  void use(Kubeconfig kubeconfig);
  void lose(Trouble trouble);

  std::string name_;
  kube::Client* manager_;
  const Settings* settings_;
  RemoteClient::Changed changed_;

  std::expected<Value, std::string> source_;
  bool is_fetching_ = false;
  std::optional<Kubeconfig> fetched_;
  kube::Clock::time_point next_look_;
  kube::Backoff backoff_{std::chrono::milliseconds(200), std::chrono::seconds(10)};

  /// The one that the connection was made with.
  std::string kubeconfig_;
  std::optional<RemoteClient> client_;
  RemoteWorkload::Contact contact_ = RemoteWorkload::Contact::FirstAttempt;
  /// Since when the contact has been as it is. A new leader counts from its own start.
  Instant since_ = kube::wall_time();
  Trouble trouble_;
  std::ptrdiff_t served_kinds_ = 0;
  bool has_changed_ = false;
};

}  // namespace kueuec::controller
