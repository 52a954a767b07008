// `kueuec record`, with the test in the place of Kueue.

#include <csignal>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "tests/controller/observed_cluster.h"
#include "tests/kube/proxy.h"
#include "tests/support/process.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;

constexpr kube::Resource workloads{"kueue.x-k8s.io", "v1beta2", "workloads", "Workload"};

/// A namespace of its own, and a recorder of it.
class Recording : public Scratch {
 public:
  Recording() : api_(observed_cluster().access()) {
    static int count = 0;
    // `init` takes it for the system's, so its test does not depend on these.
    namespace_ = fmt::format("recorded-{}-system", ++count);
    observed_cluster().kubectl({"create", "namespace", namespace_});
  }

  static const std::string& read_only() {
    static const std::string kubeconfig = reader_of("workloads", "list,watch");
    return kubeconfig;
  }

  std::string command(const std::string& kubeconfig = read_only()) const {
    return fmt::format("kueuec record history --namespace {} --kubeconfig {}", namespace_, kubeconfig);
  }

  void start(const std::string& kubeconfig = read_only()) {
    recorder_.emplace(Names{program_path("kueuec"), "record", path() / "history", "--namespace", namespace_,
                            "--kubeconfig", kubeconfig},
                      path() / "log");
    await_log("watching");
  }
  int stop(int signal) { return recorder_->stop(signal); }

  void await_log(std::string_view text) {
    if (!eventually(api_.loop(), [&] { return recorder_->output().contains(text); }))
      FAIL(recorder_->output());
  }
  /// Events come in order, so whatever happened before has then been seen too.
  void finish_and_await(std::string_view name) {
    finish(admit(submit(name)));
    if (!eventually(api_.loop(),
                    [&] { return text().contains(fmt::format("\"{}\"", name)) && text().ends_with('\n'); }))
      FAIL(recorder_->output());
  }

  Value submit(std::string_view name) {
    return api_.must(&kube::Client::create, workloads,
                     yaml(fmt::format(R"({{
      apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload,
      metadata: {{name: {}, namespace: {}, annotations: {{note: hunter2}}}},
      spec: {{queueName: main, priority: 7, priorityClassRef: {{group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: high}},
        fieldOfALaterKueue: hunter2,
        podSets: [{{name: main, count: 2, template: {{metadata: {{annotations: {{note: hunter2}}}}, spec: {{
          imagePullSecrets: [{{name: hunter2}}], volumes: [{{name: v, secret: {{secretName: hunter2}}}}],
          containers: [{{name: c, image: hunter2, args: [hunter2], env: [{{name: TOKEN, value: hunter2}}],
                        resources: {{requests: {{cpu: '2'}}}}}}]}}}}}}]}}}})",
                                      name, namespace_)));
  }
  Value admit(Value workload) {
    workload.at("status").at("admission") = yaml(
        "{clusterQueue: a, podSetAssignments: [{name: main, count: 2, flavors: {cpu: f}, resourceUsage: "
        "{cpu: '4'}}]}");
    return set(std::move(workload), "Admitted", "09:00");
  }
  Value finish(Value workload) { return set(std::move(workload), "Finished", "09:30"); }
  Value set(Value workload, std::string_view type, std::string_view time) {
    workload.at("status")
        .at("conditions")
        .mutable_items()
        .push_back(yaml(fmt::format("{{type: {}, status: 'True', reason: R, message: hunter2, "
                                    "lastTransitionTime: '2020-03-01T{}:00Z'}}",
                                    type, time)));
    return api_.must(&kube::Client::update_status, workloads, workload);
  }
  Value update(const Value& workload) { return api_.must(&kube::Client::update, workloads, workload); }
  void remove(const Value& workload) { api_.must(&kube::Client::remove, workloads, workload); }

  std::string text() const { return contents_of(path() / "history"); }
  std::vector<Value> lines() const {
    std::vector<Value> values;
    const std::string whole = text();
    for (const llvm::StringRef line : llvm::split(llvm::StringRef(whole).drop_back(), '\n'))
      values.push_back(parse_json(line).value());
    return values;
  }
  Names names() const {
    Names found;
    for (const Value& line : lines()) found.emplace_back(kube::name_of(line));
    return found;
  }

 private:
  Api api_;
  std::string namespace_;
  std::optional<Process> recorder_;
};

std::string_view end_of(const Value& line) {
  return line["status"]["conditions"].items().back()["lastTransitionTime"].text();
}

TEST_CASE_METHOD(Recording,
                 "each Workload that ran is recorded once, however it ends, and without its secrets") {
  finish(admit(submit("before")));
  start();
  remove(finish(admit(submit("collected"))));
  remove(admit(submit("deleted")));
  Value held = admit(submit("held"));
  held.at("metadata").at("finalizers") = Value::Array{"kueue.x-k8s.io/resource-in-use"};
  remove(update(held));
  Value deactivated = admit(submit("deactivated"));
  deactivated.at("spec").at("active") = false;
  set(update(deactivated), "Evicted", "09:10");
  set(admit(submit("preempted")), "Evicted", "09:10");
  remove(submit("withdrawn"));
  admit(submit("running"));
  // Another Workload of a name that has been seen.
  finish(admit(submit("deleted")));
  finish_and_await("last");
  CHECK(stop(SIGTERM) == 0);

  REQUIRE(names() == Names{"before", "collected", "deleted", "held", "deactivated", "deleted", "last"});
  CHECK(end_of(lines()[1]) == "2020-03-01T09:30:00Z");
  CHECK(end_of(lines()[2]) >= lines()[2]["metadata"]["creationTimestamp"].text());
  CHECK(end_of(lines()[4]) == "2020-03-01T09:10:00Z");
  CHECK_THAT(text(), !ContainsSubstring("hunter2"));

  write("policy.kq", "flavor f\npriority high = 9\nqueue a { namespaces = all; quota f { cpu = 100 } }\n");
  const Finished simulated = shell(path(), "kueuec simulate policy.kq --trace history --format json");
  INFO(simulated.messages);
  const Value queue = parse_json(simulated.output).value()["result"]["queues"].items().front();
  CHECK(queue["jobs"] == 7);
  CHECK(queue["priorities"].items().front()["priority"] == 9);
}

TEST_CASE_METHOD(Recording, "a recorder that is killed while it writes loses and repeats nothing") {
  start();
  finish_and_await("first");
  finish_and_await("second");
  CHECK_THAT(shell(path(), command()).messages, ContainsSubstring("another `kueuec record` is writing"));
  stop(SIGKILL);
  const std::string whole = text();
  const std::size_t second = whole.find('\n') + 1;
  finish(admit(submit("third")));
  for (const std::size_t kept : {std::size_t{9}, second + 1, second + 200, whole.size() - 1, whole.size()}) {
    INFO(kept);
    write("history", whole.substr(0, kept));
    CHECK(shell(path(), command() + " --once").status == 0);
    CHECK(text().starts_with(whole));
    CHECK(names() == Names{"first", "second", "third"});
  }
}

TEST_CASE_METHOD(Recording, "what ends while a watch is broken is recorded once the history has expired") {
  Proxy proxy(kube::find_cluster(read_only(), {}).value());
  const Value finishing = admit(submit("finished"));
  const Value vanishing = admit(submit("vanished"));
  start(proxy.kubeconfig());
  finish_and_await("before");
  proxy.set_rule([](const Proxy::Request&) { return Proxy::Treatment::Fail; });
  proxy.end_watches();
  await_log("will try again");
  finish(finishing);
  remove(vanishing);
  proxy.set_rule([has_listed = false](const Proxy::Request& request) mutable {
    has_listed |= !request.target.contains("watch=true");
    return has_listed ? Proxy::Treatment::Pass : Proxy::Treatment::Expire;
  });
  finish_and_await("last");
  CHECK(names() == Names{"before", "vanished", "finished", "last"});
}

TEST_CASE_METHOD(Recording, "a recording that is moved away is continued in a new file") {
  start();
  finish_and_await("old");
  std::filesystem::rename(path() / "history", path() / "archive");
  write("history", "");
  finish_and_await("new");
  CHECK(names() == Names{"new"});
}

TEST_CASE_METHOD(Recording,
                 "a recorder says what it lacks, and leaves alone a file that is not a recording") {
  finish(admit(submit("done")));
  for (const std::string_view other : {"flavor f\n", "flavor f"}) {
    write("history", other);
    const Finished refused = shell(path(), command());
    CHECK(refused.status == 2);
    CHECK_THAT(refused.messages, ContainsSubstring("history:1 is not a line that"));
    CHECK(text() == other);
  }
  write("history", "");
  CHECK_THAT(shell(path(), command(reader_of("nodes", "list"))).messages,
             ContainsSubstring("cannot list Workloads"));
  CHECK_THAT(shell(path(), command(reader_of("workloads", "list"))).messages,
             ContainsSubstring("cannot watch Workloads at"));
}

}  // namespace
}  // namespace kueuec::testing
