#include "runtime/kube/kubeconfig.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/encodings.h"
#include "compiler/base/field.h"
#include "compiler/base/files.h"
#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/yaml.h"

namespace kueuec::kube {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// Some kubeconfig files, merged as `kubectl` merges them: the first to define a name wins.
class Kubeconfig {
 public:
  std::expected<ClusterAccess, std::string> read(const std::vector<std::string>& paths) && {
    for (const std::string& path : paths) {
      auto text = read_file(path);
      if (!text) return std::unexpected(fmt::format("cannot read the kubeconfig {}: {}", path, text.error()));
      add(path, std::move(*text));
    }
    return finish(paths.front());
  }

  std::expected<ClusterAccess, std::string> read_self_contained(const std::string& name,
                                                                std::string text) && {
    is_trusted_ = false;
    add(name, std::move(text));
    return finish(name);
  }

 private:
  void add(const std::string& name, std::string text) {
    std::vector<Value> documents =
        read_documents(sources_, sources_.add(name, std::move(text)), diagnostics_);
    if (!documents.empty()) files_.push_back(std::move(documents.front()));
  }

  std::expected<ClusterAccess, std::string> finish(std::string_view name) {
    if (const std::optional<Field> current = current_context()) {
      read_context(*current);
    } else if (!diagnostics_.has_errors()) {
      return std::unexpected(fmt::format("the kubeconfig {} has no `current-context`", name));
    }
    if (diagnostics_.has_errors()) return std::unexpected(first_error(diagnostics_, sources_));
    return std::move(access_);
  }

  /// Whether a setting that gives power over this machine is there, and may be used.
  bool may_use(const Field& setting) const {
    const Value& value = setting.value();
    if (value.is_null() || value == Value("") || value == Value(false)) return false;
    if (!is_trusted_)
      setting.refuse("is not allowed in the kubeconfig of another cluster", Code::Unsupported);
    return is_trusted_;
  }

  std::optional<Field> current_context() {
    for (const Value& file : files_) {
      const Field name = Field(file, "kubeconfig", diagnostics_)["current-context"];
      if (!name.string().empty()) return name;
    }
    return std::nullopt;
  }

  /// The context, cluster or user that `name` names.
  std::optional<Field> find(std::string_view list, std::string_view noun, const Field& name) {
    for (const Value& file : files_) {
      for (const Field& entry : Field(file, "kubeconfig", diagnostics_)[list].items()) {
        if (entry["name"].string() == name.string()) return entry[noun];
      }
    }
    name.refuse(fmt::format("is `{}`, and no {} has that name", name.string(), noun), Code::UndefinedName);
    return std::nullopt;
  }

  void read_context(const Field& name) {
    const std::optional<Field> context = find("contexts", "context", name);
    if (!context) return;
    if (const auto cluster = find("clusters", "cluster", (*context)["cluster"])) read_cluster(*cluster);
    if ((*context)["user"].string().empty()) return;
    if (const auto user = find("users", "user", (*context)["user"])) read_user(*user);
  }

  void read_cluster(const Field& cluster) {
    access_.server = llvm::StringRef(cluster["server"].string()).rtrim('/');
    if (!access_.server.starts_with("https://") && !access_.server.starts_with("http://")) {
      cluster["server"].refuse("must be a URL that starts with `https://` or `http://`");
    }
    std::tie(access_.authority, access_.authority_file) = inline_or_file(cluster, "certificate-authority");
    read_server_name(cluster["tls-server-name"]);
    const Field insecure = cluster["insecure-skip-tls-verify"];
    access_.skip_verification = insecure.boolean().value_or(false) && may_use(insecure);
    if (access_.skip_verification && !access_.authority.empty()) {
      insecure.refuse("contradicts the certificate authority", Code::Conflict);
    }
    read_proxy(cluster["proxy-url"]);

    cluster_info_ = Value::object({{"server", access_.server},
                                   {"certificate-authority-data", unless_empty(to_base64(access_.authority))},
                                   {"insecure-skip-tls-verify", insecure.value()},
                                   {"tls-server-name", unless_empty(access_.server_name)},
                                   {"proxy-url", cluster["proxy-url"].value()}});
    for (const Value& extension : cluster.value()["extensions"].items()) {
      if (extension["name"].text() == "client.authentication.k8s.io/exec")
        cluster_info_.at("config") = extension["extension"];
    }
  }

  void read_server_name(const Field& field) {
    const std::string name = field.string();
    if (!std::ranges::all_of(name,
                             [](char c) { return llvm::isAlnum(c) || std::string_view("-._:").contains(c); }))
      field.refuse("must be a host's name or address");
    if (access_.server.starts_with("https://")) access_.server_name = name;
  }

  void read_proxy(const Field& field) {
    const std::string url = field.string();
    const auto [scheme, rest] = llvm::StringRef(url).rtrim('/').split("://");
    const bool is_socks = scheme == "socks5" || scheme == "socks5h";
    // With a path, or another scheme, it can name a socket in the file system.
    const bool is_on_network = scheme == "http" || scheme == "https" || (is_socks && !rest.contains('/'));
    // As with `kubectl`, it is the proxy that looks up the server's name.
    if (is_on_network || may_use(field)) access_.proxy = is_socks ? "socks5h://" + rest.str() : url;
  }

  void read_user(const Field& user) {
    refuse_unsupported(
        user, {"auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"});
    access_.token = user["token"].string();
    if (const Field file = user["tokenFile"]; !file.string().empty() && may_use(file)) {
      access_.token_file = path_in(file);
      access_.token = content_or_refusal(file, read_token(access_.token_file));
    }
    std::tie(access_.client_certificate, access_.client_certificate_file) =
        inline_or_file(user, "client-certificate");
    std::tie(access_.client_key, access_.client_key_file) = inline_or_file(user, "client-key");
    if (access_.client_certificate.empty() != access_.client_key.empty()) {
      user.refuse("needs both a client certificate and its key, or neither", Code::MissingField);
    }
    if (std::ranges::any_of(access_.token, [](char c) { return !llvm::isPrint(c); })) {
      user.refuse("has a token that is not one line of text");
    }
    // As with `kubectl`, credentials that are written out win over a plugin.
    const bool has_credentials = !access_.token.empty() || !access_.client_key.empty();
    if (may_use(user["exec"]) && !has_credentials) access_.plugin = read_plugin(user["exec"]);
    if (access_.server.starts_with("http://") && (has_credentials || access_.plugin)) {
      user.refuse("has credentials, which are not sent to a server without TLS", Code::Conflict);
    }
  }

  CredentialPlugin read_plugin(const Field& exec) const {
    const Field command = exec.required("command");
    const Field version = exec.required("apiVersion");
    version.one_of(spelled_as("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"));
    if (exec["interactiveMode"].string() == "Always") {
      exec["interactiveMode"].refuse("needs a terminal, which a controller does not have", Code::Unsupported);
    }
    CredentialPlugin plugin{.command = {command.string().contains('/') ? path_in(command) : command.string()},
                            .api_version = version.string(),
                            .install_hint = exec["installHint"].string()};
    plugin.command.append_range(exec["args"].strings());
    for (const Field& variable : exec["env"].items())
      plugin.variables.push_back(variable.required("name").string() + '=' + variable["value"].string());

    Value request = Value::object({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}});
    request.at("spec").at("interactive") = false;
    if (exec["provideClusterInfo"].boolean().value_or(false))
      request.at("spec").at("cluster") = cluster_info_;
    plugin.variables.push_back("KUBERNETES_EXEC_INFO=" + to_json(request));
    return plugin;
  }

  static void refuse_unsupported(const Field& object, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (object[key] && object[key].value() != Value("")) {
        object[key].refuse("is not supported in a kubeconfig", Code::Unsupported);
      }
    }
  }

  /// The content of `KEY-data`, or else of the file that `KEY` names, and that file's path.
  std::pair<std::string, std::string> inline_or_file(const Field& object, const std::string& key) const {
    const std::string data_key = key + "-data";
    if (const std::string encoded = object[data_key].string(); !encoded.empty()) {
      const std::optional<std::string> bytes = from_base64(encoded);
      if (!bytes) object[data_key].refuse("is not base64");
      return {bytes.value_or(""), ""};
    }
    const Field file = object[key];
    if (file.string().empty() || !may_use(file)) return {};
    return {content_or_refusal(file, read_file(path_in(file))), path_in(file)};
  }

  std::string content_or_refusal(const Field& file, std::expected<std::string, std::string> content) const {
    if (content && !content->empty()) return std::move(*content);
    file.refuse(fmt::format("names {}, which cannot be used: {}", path_in(file),
                            content ? "it is empty" : content.error()),
                Code::UnreadableFile);
    return "";
  }

  /// A relative path starts at the file that holds it.
  std::string path_in(const Field& field) const {
    return fs::absolute(sources_.name(field.span().file)).parent_path() / field.string();
  }

  bool is_trusted_ = true;
  Sources sources_;
  Diagnostics diagnostics_;
  std::vector<Value> files_;
  ClusterAccess access_;
  /// What a plugin may ask to be told.
  Value cluster_info_;
};

std::expected<ClusterAccess, std::string> read_service_account(const Environment& environment) {
  const std::string& host = environment.service_host;
  const fs::path folder = environment.service_account_folder;
  auto authority = read_file(folder / "ca.crt");
  auto token = read_token(folder / "token");
  if (!authority || !token) {
    return std::unexpected(fmt::format("cannot read the service account in {}: {}", folder.string(),
                                       authority ? token.error() : authority.error()));
  }
  return ClusterAccess{
      .server = fmt::format("https://{}:{}", host.contains(':') ? '[' + host + ']' : host,
                            environment.service_port),
      .authority = std::move(*authority),
      .token = std::move(*token),
      .authority_file = folder / "ca.crt",
      .token_file = folder / "token",
  };
}

}  // namespace

Environment Environment::of_this_process() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  return {
      .kubeconfigs = variable("KUBECONFIG"),
      .home = variable("HOME"),
      .service_host = variable("KUBERNETES_SERVICE_HOST"),
      .service_port = variable("KUBERNETES_SERVICE_PORT"),
      .service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount",
  };
}

std::expected<ClusterAccess, std::string> find_cluster(const std::string& kubeconfig,
                                                       const Environment& environment) {
  if (!kubeconfig.empty()) return Kubeconfig().read({kubeconfig});
  if (!environment.kubeconfigs.empty()) {
    std::vector<std::string> paths;
    for (const llvm::StringRef path : llvm::split(environment.kubeconfigs, ':')) {
      if (is_present(path.str())) paths.push_back(path.str());
    }
    // Falling back to some other cluster would be worse than failing.
    if (paths.empty()) return std::unexpected("no file of $KUBECONFIG exists: " + environment.kubeconfigs);
    return Kubeconfig().read(paths);
  }
  const std::string usual = environment.home + "/.kube/config";
  if (!environment.home.empty() && is_present(usual)) return Kubeconfig().read({usual});
  if (!environment.service_host.empty() && !environment.service_port.empty()) {
    return read_service_account(environment);
  }
  return std::unexpected(
      "found no cluster: there is no $KUBECONFIG or ~/.kube/config, and this is not a pod");
}

std::expected<ClusterAccess, std::string> read_self_contained(const std::string& name, std::string text) {
  return Kubeconfig().read_self_contained(name, std::move(text));
}

std::expected<std::string, std::string> read_token(const std::string& path) {
  return read_file(path).transform(
      [](const std::string& text) { return llvm::StringRef(text).trim().str(); });
}

}  // namespace kueuec::kube
