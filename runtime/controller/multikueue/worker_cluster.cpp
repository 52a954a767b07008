#include "runtime/controller/multikueue/worker_cluster.h"

#include <algorithm>
#include <filesystem>

#include "compiler/base/encodings.h"
#include "compiler/base/files.h"
#include "runtime/log/log.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;
using Contact = RemoteWorkload::Contact;

/// Between two looks at a worker that is reachable, and at its kubeconfig.
constexpr kube::Clock::duration look_interval = 10s;
constexpr std::string_view kubeconfig_folder = "/etc/multikueue/kubeconfigs/";
constexpr std::string_view bad_kubeconfig = "BadKubeConfig";

/// Whoever may write a MultiKueueCluster must not thereby read the controller's own credentials.
std::expected<std::string, std::string> read_mounted(std::string_view path) {
  std::error_code ignored;
  const std::string real = std::filesystem::weakly_canonical(path, ignored).string();
  if (!real.starts_with(kubeconfig_folder))
    return std::unexpected(fmt::format("A kubeconfig file must be in {}", kubeconfig_folder));
  return read_file(real).transform_error(
      [&](const std::string& why) { return fmt::format("Cannot read {}: {}", path, why); });
}

std::expected<std::string, std::string> kubeconfig_in(const kube::Reply& secret) {
  if (!secret.ok()) return std::unexpected("Cannot read its Secret: " + secret.message);
  std::string text = from_base64(secret.body["data"]["kubeconfig"].text()).value_or("");
  if (text.empty()) return std::unexpected("Its Secret has no `kubeconfig`");
  return text;
}

}  // namespace

void WorkerCluster::set_source(std::expected<Value, std::string> source) {
  if (source == source_) return;
  source_ = std::move(source);
  next_look_ = {};
}

kube::Clock::duration WorkerCluster::advance() {
  if (client_ && !client_->failure().empty()) lose({"ClientConnectionFailed", client_->failure()});
  if (!is_fetching_ && !fetched_ && kube::Clock::now() >= next_look_) fetch_kubeconfig();
  if (fetched_) use(*std::exchange(fetched_, std::nullopt));
  if (client_ && client_->is_filled() && contact_ != Contact::Reachable) {
    log::info({api::multikueue_clusters.kind, name_}, "connected");
    contact_ = Contact::Reachable;
    since_ = kube::wall_time();
    trouble_ = {};
    has_changed_ = true;
    backoff_.reset();
    std::ranges::for_each(client_->keys(), changed_);
  }
  // Jobs may be waiting for a kind that it has only now been given.
  const std::ptrdiff_t served = client_ ? client_->count_served_kinds() : 0;
  has_changed_ |= std::exchange(served_kinds_, served) < served && contact_ == Contact::Reachable;
  return is_fetching_ ? kube::until_woken : next_look_ - kube::Clock::now();
}

void WorkerCluster::fetch_kubeconfig() {
  next_look_ = kube::Clock::now() + look_interval;
  if (!source_) {
    fetched_ = std::unexpected(source_.error());
    return;
  }
  // Without a conversion webhook, what was written as v1beta1 is stored with only its version changed.
  const Value& place = (*source_)["clusterSource"].is_null() ? (*source_)["kubeConfig"]
                                                             : (*source_)["clusterSource"]["kubeConfig"];
  if (place.is_null()) {
    fetched_ = std::unexpected("It needs a `kubeConfig`: ClusterProfiles are not supported");
  } else if (place["locationType"].text() == "Path") {
    fetched_ = read_mounted(place["location"].text());
  } else {
    is_fetching_ = true;
    manager_->get(
        api::secrets, settings_->namespace_name, place["location"].text(), [this](const kube::Reply& reply) {
          is_fetching_ = false;
          // Trouble with our own API server says nothing about the worker.
          const bool is_inconclusive = reply.outcome == kube::Outcome::Unknown && !kubeconfig_.empty();
          fetched_ = is_inconclusive ? Kubeconfig(kubeconfig_) : kubeconfig_in(reply);
        });
  }
}

void WorkerCluster::use(Kubeconfig kubeconfig) {
  if (!kubeconfig) {
    lose({bad_kubeconfig, std::move(kubeconfig.error())});
  } else if (client_ && *kubeconfig == kubeconfig_) {
    client_->probe();
  } else if (auto access = kube::read_self_contained("kubeconfig", *kubeconfig)) {
    // It may be another cluster now, and nothing is decided about it before it has been read.
    if (contact_ == Contact::Reachable) contact_ = Contact::FirstAttempt;
    kubeconfig_ = std::move(*kubeconfig);
    client_.emplace(name_, std::move(*access), manager_->loop(), *settings_, changed_);
  } else {
    lose({bad_kubeconfig, std::move(access.error())});
  }
}

void WorkerCluster::lose(Trouble trouble) {
  client_.reset();
  next_look_ = kube::Clock::now() + backoff_.next();
  // The words of a network's error differ from one attempt to the next.
  const bool is_news = trouble.reason != trouble_.reason ||
                       (trouble.reason == bad_kubeconfig && trouble.message != trouble_.message);
  if (contact_ != Contact::Lost) since_ = kube::wall_time();
  contact_ = Contact::Lost;
  if (!is_news) return;
  log::warning({api::multikueue_clusters.kind, name_}, "it is out of reach: {}", trouble.message);
  trouble_ = std::move(trouble);
  has_changed_ = true;
}

RemoteWorkload WorkerCluster::remote_of(const std::string& key, const JobKind* kind) const {
  RemoteWorkload remote{name_, contact_, since_};
  if (contact_ != Contact::Reachable) return remote;
  if (kind == nullptr || client_->serves(*kind)) {
    client_->show(key, remote);
  } else {
    remote.contact = Contact::Lost;
  }
  return remote;
}

}  // namespace kueuec::controller
