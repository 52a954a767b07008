#include "runtime/controller/manager/settings_source.h"

#include <fmt/format.h>

#include "compiler/base/files.h"
#include "compiler/base/json.h"
#include "runtime/controller/api/names.h"
#include "runtime/log/log.h"

namespace kueuec::controller {

std::expected<Settings, std::string> settings_in_file(const std::string& path) {
  return read_file(path)
      .transform_error([&](const std::string& why) { return fmt::format("cannot read {}: {}", path, why); })
      .and_then(std::bind_front(read_settings, path));
}

std::expected<Settings, std::string> settings_on_cluster(const kube::ClusterAccess& access,
                                                         std::string_view namespace_name,
                                                         std::initializer_list<std::string_view> names) {
  if (namespace_name.empty()) namespace_name = api::default_namespace;
  kube::EventLoop loop(access);
  kube::Client client(loop);
  std::string key;
  kube::Reply reply;
  for (const std::string_view name : names) {
    key = kube::key_of(namespace_name, name);
    reply = kube::wait_for(client, &kube::Client::get, api::config_maps, namespace_name, name);
    if (reply.ok()) return read_settings("ConfigMap " + key, to_json(reply.body));
  }
  log::warning({api::config_maps.kind, key},
               "cannot read it, so Kueue's defaults are assumed; `--config` gives its settings: {}",
               reply.message);
  return Settings();
}

}  // namespace kueuec::controller
