#include "runtime/controller/controller.h"

#include <csignal>
#include <optional>
#include <system_error>

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "compiler/base/files.h"
#include "compiler/base/text.h"
#include "compiler/driver/compiled_file.h"
#include "runtime/controller/log.h"
#include "runtime/controller/policy_source.h"
#include "runtime/controller/reconciler.h"
#include "runtime/controller/watches.h"

namespace kueuec {
namespace controller {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds shutdown_grace = 5s;

/// Turns SIGINT and SIGTERM into input for the event loop, until the end of the scope.
class StopSignals {
 public:
  StopSignals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    descriptor_ = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
    pthread_sigmask(SIG_BLOCK, &signals, &previous_mask_);
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    take();
    close(descriptor_);
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  }

  int descriptor() const { return descriptor_; }
  bool have_arrived() const { return have_arrived_; }

  void take() {
    signalfd_siginfo signal{};
    while (read(descriptor_, &signal, sizeof signal) > 0) have_arrived_ = true;
  }

 private:
  int descriptor_;
  sigset_t previous_mask_{};
  bool have_arrived_ = false;
};

std::expected<void, std::string> run(kube::ClusterAccess access, std::optional<Policy> authority) {
  StopSignals signals;
  kube::EventLoop loop(std::move(access));
  loop.when_readable(signals.descriptor(), [&] { signals.take(); });
  kube::Client client(loop);
  Watches watches(client);
  PolicySource source(watches, std::move(authority));
  Reconciler reconciler(client, watches);

  // Deciding on part of the cluster would grant quota that is taken.
  while (!watches.are_filled()) {
    if (signals.have_arrived()) return {};
    if (!watches.start_failure().empty()) return std::unexpected(watches.start_failure());
    loop.turn(1h);
  }
  log::info("watching {}", loop.server());

  while (!signals.have_arrived()) {
    if (std::optional<Policy> policy = source.take_policy()) reconciler.set_policy(std::move(*policy));
    for (auto& [name, labels] : source.take_namespaces()) reconciler.set_namespace(name, std::move(labels));
    reconciler.advance();
    loop.turn(reconciler.time_to_rest());
  }

  // A successor must not read the cluster while one of our admissions is still on its way.
  const kube::Clock::time_point deadline = kube::Clock::now() + shutdown_grace;
  while (reconciler.is_writing() && kube::Clock::now() < deadline) loop.turn(deadline - kube::Clock::now());
  log::info("stopped");
  return {};
}

std::expected<std::optional<Policy>, std::string> read_authority(const std::string& path) {
  if (path.empty()) return std::nullopt;
  Sources sources;
  auto compiled =
      read_file(path).and_then([&](const std::string& bytes) { return read_compiled(bytes, sources); });
  if (!compiled) return std::unexpected(fmt::format("cannot use the table {}: {}", path, compiled.error()));
  log::info("the policy is {} ({})", path, compiled->hash);
  return std::move(compiled->policy);
}

}  // namespace
}  // namespace controller

std::expected<void, std::string> run_controller(const ControllerOptions& options) {
  auto access = kube::find_cluster(options.kubeconfig, kube::Environment::of_this_process());
  if (!access) return std::unexpected(printable(access.error()));
  return controller::read_authority(options.table)
      .and_then([&](std::optional<Policy> authority) {
        return controller::run(std::move(*access), std::move(authority));
      })
      .transform_error(printable);
}

}  // namespace kueuec
