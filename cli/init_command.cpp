#include <filesystem>

#include <fmt/format.h>

#include "cli/cluster_commands.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/first_policy.h"
#include "compiler/jobs/job.h"
#include "compiler/kueue/writer.h"
#include "runtime/controller/api/names.h"
#include "runtime/kube/client.h"

namespace kueuec::cli {
namespace {

/// Without the bulk that says nothing of room, so that a cluster's pods fit in memory. Null if it does not
/// count at all.
Value for_inventory(const kube::Resource& resource, Value object) {
  object.at("apiVersion") = resource.api_version();
  object.at("kind") = resource.kind;
  if (resource.kind == controller::api::namespaces.kind && kube::is_being_deleted(object)) return {};
  if (resource.kind == controller::api::nodes.kind) object.at("status").erase("images");
  if (resource.kind != controller::api::pods.kind) return object;
  if (object["spec"]["restartPolicy"].text() != "Always" || !kube::label_of(object, queue_name_label).empty())
    return {};
  object.at("status") = Value::object({{"phase", object["status"]["phase"]}});
  object.at("spec").erase("volumes");
  for (const std::string_view list : {"containers", "initContainers"}) {
    for (Value& container : object.at("spec").at(list).mutable_items()) {
      container = Value::object(
          {{"resources", container["resources"]}, {"restartPolicy", container["restartPolicy"]}});
    }
  }
  return object;
}

/// As JSON, one text for each page.
std::expected<std::vector<std::string>, std::string> list_inventory(kube::Client& client,
                                                                    const kube::Resource& resource) {
  constexpr std::size_t page_size = 500;
  std::vector<std::string> pages;
  std::string next;
  do {
    kube::Reply reply = kube::wait_for(client, &kube::Client::list, resource, page_size, next);
    if (!reply.ok()) {
      return std::unexpected(
          fmt::format("cannot list {} at {}: {}", resource.str(), client.loop().server(), reply.message));
    }
    next = reply.body["metadata"]["continue"].text();
    std::string& page = pages.emplace_back();
    for (Value& item : reply.body.at("items").mutable_items()) {
      if (const Value object = for_inventory(resource, std::move(item)); !object.is_null())
        page += to_json(object) + '\n';
    }
  } while (!next.empty());
  return pages;
}

std::optional<Policy> read_live_inventory(const InitArguments& arguments, Sources& sources,
                                          Diagnostics& diagnostics) {
  namespace api = controller::api;
  auto access = kube::find_cluster(arguments.kubeconfig, kube::Environment::of_this_process());
  if (!access) {
    diagnostics.error(Code::UnreadableFile, {}, access.error())
        .with_help(
            "give `--kubeconfig`, or a file with the output of `kubectl get nodes,namespaces -o yaml`");
    return std::nullopt;
  }
  kube::EventLoop loop(std::move(*access));
  kube::Client client(loop);
  Loader loader(sources, diagnostics);
  for (const kube::Resource& resource : {api::nodes, api::namespaces, api::pods}) {
    if (resource.kind == api::namespaces.kind && !arguments.namespaces.empty()) continue;
    auto pages = list_inventory(client, resource);
    if (pages) {
      for (std::string& page : *pages)
        loader.add_text(fmt::format("<{}>.jsonl", resource.plural), std::move(page));
    } else if (resource.kind == api::pods.kind) {
      diagnostics.warning(Code::UnreadableFile, {}, pages.error())
          .with_help("the quota includes the room that DaemonSets and other lasting pods hold");
    } else {
      diagnostics.error(Code::UnreadableFile, {}, pages.error());
      return std::nullopt;
    }
  }
  return std::move(loader).finish();
}

std::optional<Policy> read_inventory(const InitArguments& arguments, Sources& sources) {
  Diagnostics diagnostics;
  PolicyArguments dumps;
  dumps.paths = arguments.paths;
  std::optional<Policy> cluster = arguments.paths.empty()
                                      ? read_live_inventory(arguments, sources, diagnostics)
                                      : read_objects(dumps, sources, diagnostics);
  print_diagnostics(diagnostics, sources);
  return cluster;
}

/// The new policy, on the nodes that it was made for.
std::optional<Policy> load_first_policy(const std::string& text, const Policy& cluster, Sources& sources) {
  Diagnostics diagnostics;
  Loader loader(sources, diagnostics);
  loader.add_objects({.nodes = cluster.nodes});
  loader.add_text("<new policy>.kq", text);
  std::optional<Policy> policy = std::move(loader).finish();
  print_diagnostics(diagnostics, sources);
  return policy;
}

bool would_lose_content(const std::string& path) {
  std::error_code error;
  return path != "-" && std::filesystem::is_regular_file(path, error) &&
         std::filesystem::file_size(path, error) > 0;
}

}  // namespace

ExitStatus init_command(const InitArguments& arguments) {
  const std::string& output = arguments.output;
  if (!arguments.overwrites && would_lose_content(output))
    return refuse(fmt::format("`{}` exists already; name another file, or add `--force`", output));
  Sources sources;
  const std::optional<Policy> cluster = read_inventory(arguments, sources);
  if (!cluster) return ExitStatus::BadInput;
  std::expected<FirstPolicy, std::string> first = write_first_policy(*cluster, arguments.namespaces);
  if (!first) return refuse(first.error());
  const std::optional<Policy> policy = load_first_policy(first->text, *cluster, sources);
  if (!policy) return ExitStatus::BadInput;

  if (!cluster->queues.empty()) {
    first->notes.emplace_back(
        "the input has ClusterQueues already, and the new policy does not allow for them; `kueuec import` "
        "converts those");
  }
  for (const std::string& note : first->notes) print_message(fmt::format("note: {}\n", printable(note)));
  const verifier::Report report = verifier::verify(*policy, {});
  if (std::ranges::any_of(report.results, &verifier::Result::is_finding)) {
    print_message(
        reports::as_text(report, renderer_for(Stream::Messages, sources), reports::Length::OneScreen));
  }

  const bool is_named_yaml = output.ends_with(".yaml") || output.ends_with(".yml");
  if (arguments.emit.value_or(is_named_yaml ? InitEmit::Kueue : InitEmit::Language) == InitEmit::Kueue) {
    Diagnostics none;
    first->text = to_yaml(write_kueue_objects(*policy, ContextObjects::Omit, none));
  }
  if (!write_result(output, first->text)) return ExitStatus::BadInput;
  if (output != "-") {
    print_message(fmt::format("wrote {}: {} and {}\n", printable(output),
                              count_of(policy->flavors.size(), "flavor"),
                              count_of(policy->queues.size(), "queue")));
  }
  return report.has_error(verifier::Verdict::Violated) ? ExitStatus::No : ExitStatus::Fine;
}

}  // namespace kueuec::cli
