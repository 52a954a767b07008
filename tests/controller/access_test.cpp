// Who can read and change what, once the controller is installed.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/encodings.h"
#include "runtime/controller/api/conditions.h"
#include "tests/controller/installed.h"

namespace kueuec::testing {
namespace {

using kube::Client;

TEST_CASE("metrics go only over TLS, and only to those whom the cluster allows") {
  InstalledLab lab;
  lab.add_queue("main", 1);
  const auto scrape_with = [&](std::string token) {
    return fetch({.server = "https://" + lab.controller().address(),
                  .skip_verification = true,
                  .token = std::move(token)},
                 "/metrics");
  };
  CHECK(lab.controller().get("/metrics").status == 400);
  CHECK(scrape_with("").status == 401);
  CHECK(scrape_with("made-up").status == 401);
  CHECK(scrape_with(lab.cluster().token_for(lab.expand("@"), "stranger")).status == 403);
  AWAIT(lab, lab.controller().scrape().body.contains(lab.expand("@-main")));
}

TEST_CASE("a scraper that does what the ServiceMonitor says gets the metrics") {
  InstalledLab lab;
  const auto own = [&](const kube::Resource& kind, std::string_view name) {
    return lab.api().must(&Client::get, kind, "kueue-system", name);
  };
  const auto secret = [&](const Value& reference) {
    return from_base64(own(api::secrets, reference["name"].text())["data"][reference["key"].text()].text())
        .value();
  };
  const Value monitor = own({"monitoring.coreos.com", "v1", "servicemonitors"}, "kueuec")["spec"];
  const Value& endpoint = monitor["endpoints"].items().front();
  const Value service = own({"", "v1", "services"}, "kueuec");
  CHECK(service["metadata"]["labels"] == monitor["selector"]["matchLabels"]);
  CHECK_FALSE(controller::entry_named(service["spec"]["ports"], endpoint["port"].text()).is_null());

  AWAIT(lab, !secret(endpoint["authorization"]["credentials"]).empty());
  const kube::HttpResponse scraped =
      fetch({.server = fmt::format("{}://{}", endpoint["scheme"].text(), lab.controller().address()),
             .authority = secret(endpoint["tlsConfig"]["ca"]["secret"]),
             .server_name = std::string(endpoint["tlsConfig"]["serverName"].text()),
             .token = secret(endpoint["authorization"]["credentials"])},
            std::string(endpoint["path"].text()));
  CHECK_THAT(scraped.body, Catch::Matchers::ContainsSubstring("kueuec_invalid_objects"));
}

TEST_CASE("a namespace's users can see their Workloads, and only an editor can change Kueue's objects") {
  InstalledLab lab;
  lab.add_queue("main", 1);
  lab.submit({"job"});
  const std::string space = lab.expand("@");
  const std::string role = GENERATE("view", "edit", "admin", "kueuec-cluster-viewer", "kueuec-editor");
  CAPTURE(role);
  const bool is_cluster_wide = role.starts_with("kueuec");
  Api user(lab.cluster().access_with(lab.cluster().token_for(space, "user")));
  lab.cluster().kubectl({"create", is_cluster_wide ? "clusterrolebinding" : "rolebinding", space,
                         "--namespace", space, "--clusterrole", role, "--serviceaccount", space + ":user"});

  const auto can_list = [&](const kube::Resource& kind, std::string_view where) {
    return user.call(&Client::list, kube::Selection(kind, where, ""), 1U, "").ok();
  };
  AWAIT(lab, can_list(api::workloads, space) && can_list(api::local_queues, space));
  CHECK(can_list(api::workloads, "default") == is_cluster_wide);
  CHECK(can_list(api::cluster_queues, "") == is_cluster_wide);

  const Value workload = kube::new_object(api::workloads, space, lab.workload_name("job"));
  const Value queue = kube::new_object(api::local_queues, space, "main");
  CHECK(user.call(&Client::patch, api::workloads, workload).ok() == (role == "kueuec-editor"));
  CHECK(user.call(&Client::patch, api::local_queues, queue).ok() == (role == "kueuec-editor"));
  CHECK_FALSE(user.call(&Client::patch_status, api::workloads, workload).ok());
}

}  // namespace
}  // namespace kueuec::testing
