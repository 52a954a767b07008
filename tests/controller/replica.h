#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/controller/installation.h"
#include "tests/support/process.h"

namespace kueuec::testing {

/// A Configuration's lines for an election that a test has time for.
inline constexpr std::string_view quick_election =
    "leaderElection: {leaderElect: true, leaseDuration: 3s, renewDeadline: 2s, retryPeriod: 200ms}";

struct Launch {
  /// A policy in the language, which is compiled and given as `--table`.
  std::string policy;
  /// A Configuration, without its first two lines.
  std::string configuration;
  std::vector<std::string> arguments;
  /// Instead of the installation's.
  std::string kubeconfig;
  /// For a test of what happens where the API server does not call the controller.
  bool is_without_webhooks = false;
};

/// Compiles a policy in the language without verifying it, and returns the path of what is emitted.
std::string compile(const Scratch& scratch, std::string_view policy, std::vector<std::string> arguments = {});

/// One `kueuec run`, with its health and its metrics on a port of its own. When it ends, the running test
/// fails if it lacked a permission or a sanitizer has spoken.
class Replica {
 public:
  /// There is an election only if the launch asks for one, so that a restart need not wait for the Lease.
  Replica(const Installation& installation, const Launch& launch, bool is_registered = false);
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica();

  Process& process() { return *process_; }
  /// An API server that is starting does not know its roles yet.
  void expect_to_be_forbidden() { may_be_forbidden_ = true; }
  std::string log() const { return process_->output(); }
  bool is_ready() const { return get("/readyz").status == 200; }
  kube::HttpResponse get(std::string path) const {
    return fetch({.server = "http://" + address_}, std::move(path));
  }
  const std::string& address() const { return address_; }
  kube::HttpResponse scrape() const {
    return fetch({.server = "https://" + address_, .skip_verification = true, .token = token_}, "/metrics");
  }
  /// The sum of the series of that name which have all of these labels, each written as `key="value"`.
  std::optional<double> metric(std::string_view name, const std::vector<std::string>& labels = {}) const;

 private:
  bool may_be_forbidden_ = false;
  Scratch scratch_;
  std::string address_;
  std::string token_;
  std::optional<Process> process_;
};

/// The same of any text in Prometheus' format.
std::optional<double> sum_of_series(std::string_view text, std::string_view name,
                                    const std::vector<std::string>& labels = {});

}  // namespace kueuec::testing
