#include "runtime/install/uninstall.h"

#include <algorithm>
#include <thread>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "runtime/controller/api/write.h"
#include "runtime/install/install.h"
#include "runtime/kube/client.h"
#include "runtime/kube/lease.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;
using kube::Client;
using kube::Outcome;
using kube::Reply;
using Result = std::expected<void, std::string>;

/// Long enough for pods to end.
constexpr kube::Clock::duration stop_timeout = 60s;
constexpr std::size_t page_size = 500;
constexpr int max_passes = 20;

class Uninstaller {
 public:
  Uninstaller(const UninstallOptions& options, kube::ClusterAccess access,
              std::function<void(std::string_view)> say)
      : options_(&options), loop_(std::move(access)), say_(std::move(say)) {}

  Result run() {
    auto objects = installation({.namespace_name = options_->namespace_name,
                                 .has_visibility = true,
                                 .has_service_monitor = true,
                                 .has_crds = false});
    if (!objects) return std::unexpected(objects.error());
    std::erase_if(*objects,
                  [](const Value& object) { return object["kind"].text() == api::namespaces.kind; });
    // The webhooks go before what serves them, and the permissions after the Lease has been given up.
    std::ranges::reverse(*objects);
    const auto deployment =
        std::ranges::find(*objects, "Deployment", [](const Value& object) { return object["kind"].text(); });
    return remove_all({objects->begin(), deployment + 1})
        .and_then([&] { return await_stop(); })
        .and_then([&] { return restore_conversions(); })
        .and_then([&] { return options_->is_for_kueue ? Result() : remove_finalizers(); })
        .and_then([&] { return remove_all({deployment + 1, objects->end()}); });
  }

 private:
  static Result failure(std::string_view deed, const Reply& reply) {
    return std::unexpected(fmt::format("cannot {}: {}", deed, reply.message));
  }

  /// Kueue's has the same name.
  bool is_served_by_us(const kube::Resource& resource, const Value& ours) {
    const Reply reply = kube::wait_for(client_, &Client::get, resource, "", kube::name_of(ours));
    return reply.body["spec"]["service"]["name"] == ours["spec"]["service"]["name"];
  }

  Result remove_all(std::span<const Value> objects) {
    for (const Value& object : objects) {
      const auto [group, version] = llvm::StringRef(object["apiVersion"].text()).split('/');
      const std::string plural = llvm::StringRef(object["kind"].text()).lower() + 's';
      const kube::Resource resource{version.empty() ? "" : group, version.empty() ? group : version, plural};
      const std::string what = fmt::format("{} {}", object["kind"].text(), kube::key_of(object));
      if (object["kind"].text() == "APIService" && !is_served_by_us(resource, object)) continue;
      const Reply reply = kube::wait_for(client_, &Client::remove, resource, object);
      if (reply.ok()) say_("deleted " + what);
      if (!reply.ok() && reply.outcome != Outcome::NotFound) return failure("delete " + what, reply);
    }
    return {};
  }

  Result restore_conversions() {
    for (const std::string_view name : api::converted_crds) {
      Reply reply = kube::wait_for(client_, &Client::get, api::crds, "", name);
      if (reply.outcome == Outcome::NotFound) continue;
      if (!reply.ok()) return failure(fmt::format("read {}", name), reply);
      const std::expected<Value, std::string> former =
          parse_json(kube::annotation_of(reply.body, api::former_conversion_annotation));
      if (!former) continue;
      // Without Kueue, a conversion that is left to it would make the objects unreadable.
      const Value none = Value::object({{"strategy", "None"}});
      reply.body.at("spec").at("conversion") = options_->is_for_kueue ? *former : none;
      reply.body.at("metadata").at("annotations").erase(api::former_conversion_annotation);
      reply = kube::wait_for(client_, &Client::update, api::crds, reply.body);
      if (!reply.ok()) return failure(fmt::format("restore the conversion of {}", name), reply);
      say_(fmt::format("restored the conversion of {}", name));
    }
    return {};
  }

  /// A controller that still ran would put the finalizers back.
  Result await_stop() {
    const kube::Clock::time_point deadline = kube::Clock::now() + stop_timeout;
    kube::Clock::time_point changed_at;
    for (Value seen; kube::Clock::now() < deadline; std::this_thread::sleep_for(250ms)) {
      const Reply reply =
          kube::wait_for(client_, &Client::get, kube::leases, options_->namespace_name, options_->lease);
      if (reply.outcome == Outcome::NotFound) return {};
      if (!reply.ok()) return failure("read the Lease", reply);
      const Value& spec = reply.body["spec"];
      const bool is_renewed = !seen.is_null() && seen != spec;
      if (std::exchange(seen, spec) != spec) changed_at = kube::Clock::now();
      const std::string_view holder = spec["holderIdentity"].text();
      const bool is_ours = holder.starts_with(fmt::format("{}_", api::own_name));
      if (holder.empty() || (!is_ours && options_->is_for_kueue)) return {};
      if (!is_ours && is_renewed)
        return std::unexpected(fmt::format(
            "the Lease is held by {}, which needs the finalizers; if that is Kueue, give `--for-kueue`",
            holder));
      if (kube::Clock::now() >
          changed_at + std::chrono::seconds(spec["leaseDurationSeconds"].integer().value_or(0)))
        return {};
    }
    return std::unexpected("a controller is still running; stop it, and run this again");
  }

  Result remove_finalizers() {
    for (const kube::Resource* kind :
         {&api::workloads, &api::cluster_queues, &api::flavors, &api::checks, &api::topologies, &api::pods}) {
      std::size_t freed = 0;
      bool is_done = false;
      for (int pass = 0; !is_done; ++pass) {
        if (pass == max_passes)
          return std::unexpected(fmt::format("{} keep changing; run this again", kind->str()));
        is_done = true;
        if (Result result = sweep(kind->metadata_only(), freed, is_done); !result) return result;
      }
      if (freed > 0) say_(fmt::format("removed the finalizer of {}", count_of(freed, kind->kind)));
    }
    return {};
  }

  Result sweep(const kube::Resource& kind, std::size_t& freed, bool& is_done) {
    std::string next;
    do {
      const Reply page = kube::wait_for(client_, &Client::list, kind, page_size, next);
      if (page.outcome == Outcome::NotFound) return {};
      if (!page.ok()) return failure("list " + kind.str(), page);
      for (const Value& object : page.body["items"].items()) {
        const std::optional<Write> write = set_finalizer(
            kind, object, false, kind.kind == api::pods.kind ? api::managed_key : api::in_use_finalizer);
        if (!write) continue;
        Value change = kube::new_patch(object);
        change.at("metadata").at("finalizers") = write->object["metadata"]["finalizers"];
        const Reply reply = kube::wait_for(client_, &Client::patch, kind, change);
        freed += reply.ok() ? 1 : 0;
        is_done &= reply.outcome != Outcome::Conflict;
        if (!reply.ok() && reply.outcome != Outcome::Conflict && reply.outcome != Outcome::NotFound)
          return failure(fmt::format("remove the finalizer of {} {}", kind.kind, kube::key_of(object)),
                         reply);
      }
      next = page.body["metadata"]["continue"].text();
    } while (!next.empty());
    return {};
  }

  const UninstallOptions* options_;
  kube::EventLoop loop_;
  Client client_{loop_};
  std::function<void(std::string_view)> say_;
};

}  // namespace

std::expected<void, std::string> uninstall(const UninstallOptions& options,
                                           const std::function<void(std::string_view)>& say) {
  return kube::find_cluster(options.kubeconfig, kube::Environment::of_this_process())
      .and_then(
          [&](kube::ClusterAccess access) { return Uninstaller(options, std::move(access), say).run(); });
}

}  // namespace kueuec::controller
