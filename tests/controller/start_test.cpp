// What the controller needs of a cluster in order to start.

#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string refusal_of(std::vector<std::string> arguments) {
  const Scratch scratch;
  arguments.insert(arguments.begin(), {program_path("kueuec"), "run"});
  Process process(std::move(arguments), scratch.path() / "log");
  CHECK(process.wait() == 2);
  return process.output();
}

TEST_CASE("the controller says what it lacks, and with a table needs only the Workload's definition",
          "[start]") {
  const Scratch scratch;
  const ControlPlane cluster;
  CHECK_THAT(refusal_of({"--kubeconfig", scratch.path() / "absent"}),
             ContainsSubstring("cannot read the kubeconfig"));
  CHECK_THAT(refusal_of({"--kubeconfig", cluster.kubeconfig()}), ContainsSubstring("does not serve"));
  CHECK_THAT(refusal_of({"--kubeconfig", cluster.kubeconfig(), "--table", scratch.write("table", "junk")}),
             ContainsSubstring("cannot use the table"));
  CHECK_THAT(refusal_of({"--kubeconfig", cluster.kubeconfig(), "--health-address", "8081"}),
             ContainsSubstring("is not an address"));
  CHECK_THAT(refusal_of({"--kubeconfig", cluster.kubeconfig(), "--health-address",
                         cluster.access().server.substr(8)}),
             ContainsSubstring("it is in use"));

  const std::string crds = contents_of(source_path("deploy/crds.yaml"));
  cluster.install(scratch.write("workloads.yaml", crds.substr(0, crds.find("\n---"))));
  const Installation installation(cluster, "kueue-system", Installation::Webhooks::Without,
                                  {"--table-configmap", "unused"});
  Lab lab(cluster, installation);
  lab.start(R"(
    flavor plain {}
    queue main {
      namespaces = ["@"]
      quota plain { cpu = 1 }
    })");
  lab.submit({"job", 1});
  AWAIT(lab, lab.runs("job", 1));
  cluster.kubectl({"apply", "--filename", source_path("deploy/crds.yaml")});
  AWAIT(lab, !lab.get(api::cluster_queues, "main").is_null());

  const std::string kubeconfig = cluster.folder() / "kept";
  std::filesystem::copy_file(cluster.kubeconfig(), kubeconfig);
  cluster.stop();
  AWAIT(lab, lab.has_logged("and will try again"));
  CHECK_THAT(refusal_of({"--kubeconfig", kubeconfig}), ContainsSubstring("cannot list"));
}

}  // namespace
}  // namespace kueuec::testing
