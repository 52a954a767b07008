#include "runtime/controller/webhooks/visibility.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "runtime/kube/access_reviewer.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;
using Fields = kube::HttpServer::Request::Fields;
using Response = kube::HttpServer::Response;

constexpr auto versions = spelled_as("v1beta2", "v1beta1");
constexpr std::string_view subresource = "pendingworkloads";
constexpr std::int64_t max_limit = 100'000;
constexpr kube::Clock::duration patience = 10s;

Response json(int status, const Value& body) { return {status, to_json(body), "application/json"}; }

Response failure(int code, std::string_view reason, std::string message) {
  return json(code, Value::object({{"apiVersion", "v1"},
                                   {"kind", "Status"},
                                   {"status", "Failure"},
                                   {"reason", reason},
                                   {"code", code},
                                   {"message", std::move(message)}}));
}

std::string group_version(std::string_view version) {
  return fmt::format("{}/{}", api::visibility_group, version);
}

Response list_resources(std::string_view version) {
  Value::Array resources;
  for (const kube::Resource* queues : {&api::cluster_queues, &api::local_queues}) {
    const auto add = [&](std::string name, std::string_view kind, Value::Array verbs) {
      resources.push_back(Value::object({{"name", std::move(name)},
                                         {"singularName", ""},
                                         {"namespaced", queues == &api::local_queues},
                                         {"kind", kind},
                                         {"verbs", std::move(verbs)}}));
    };
    add(std::string(queues->plural), queues->kind, {});
    add(fmt::format("{}/{}", queues->plural, subresource), "PendingWorkloadsSummary", {"get"});
  }
  return json(200, Value::object({{"apiVersion", "v1"},
                                  {"kind", "APIResourceList"},
                                  {"groupVersion", group_version(version)},
                                  {"resources", std::move(resources)}}));
}

std::optional<Page> read_page(const Fields& query) {
  Page page;
  for (const auto& [name, text] : query) {
    if (name != "offset" && name != "limit") continue;
    std::int64_t number = 0;
    if (!llvm::to_integer(text, number, 10)) return std::nullopt;
    (name == "offset" ? page.offset : page.limit) = std::max<std::int64_t>(number, 0);
  }
  page.limit = std::min(page.limit, max_limit);
  return page;
}

std::string unescaped(llvm::StringRef text) {
  std::string plain;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool is_escape =
        text.starts_with('%') && text.size() >= 3 && llvm::to_integer(text.substr(1, 2), byte, 16);
    plain += is_escape ? static_cast<char>(byte) : text.front();
    text = text.drop_front(is_escape ? 3 : 1);
  }
  return plain;
}

}  // namespace

Visibility::Visibility(kube::Watches& watches)
    : client_(&watches.client()),
      trust_(&watches.add({api::config_maps, "kube-system", "extension-apiserver-authentication"},
                          kube::Need::Required, [](kube::Change, const Value&) {})) {}

std::expected<void, std::string> Visibility::listen(std::string_view address) {
  const auto certificate =
      kube::Certificate::self_signed(std::array{std::string(api::own_name)}, std::chrono::years(10));
  return kube::HttpServer::listen(address, std::bind_front(&Visibility::serve, this), &certificate,
                                  kube::HttpServer::Clients::AskedForCertificate)
      .transform([this](std::unique_ptr<kube::HttpServer> server) { server_ = std::move(server); });
}

Response Visibility::serve(const kube::HttpServer::Request& request) {
  if (!request.is_get) return failure(405, "MethodNotAllowed", "this API can only be read");
  const auto promise = std::make_shared<std::promise<Response>>();
  std::future<Response> response = promise->get_future();
  client_->loop().post([this, promise,
                        call = Call{std::string(request.path), request.query, request.headers,
                                    std::string(request.client_certificates)}] { take(call, promise); });
  if (response.wait_for(patience) == std::future_status::ready) return response.get();
  return failure(503, "ServiceUnavailable", "kueuec has not read the cluster yet");
}

void Visibility::take(const Call& call, const Promise& promise) {
  Value user = identify(call);
  if (user.is_null()) {
    promise->set_value(failure(401, "Unauthorized", "ask through the API server"));
    return;
  }
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::StringRef(call.path).trim('/').split(parts, '/');
  const auto has = [&](std::size_t index, std::string_view text) {
    return index < parts.size() && parts[index] == llvm::StringRef(text);
  };
  const bool is_ours = has(0, "apis") && has(1, api::visibility_group) &&
                       std::ranges::any_of(versions, std::bind_front(has, 2));
  const bool is_local = has(3, "namespaces") && has(5, api::local_queues.plural) && !has(4, "");
  const std::size_t last = is_local ? 7 : 5;
  const std::optional<Page> page = read_page(call.query);

  if (is_ours && parts.size() == 3) {
    promise->set_value(list_resources(parts[2]));
  } else if (!is_ours || parts.size() != last + 1 || !has(last, subresource) || has(last - 1, "") ||
             (!is_local && !has(3, api::cluster_queues.plural))) {
    promise->set_value(failure(404, "NotFound", "the server could not find the requested resource"));
  } else if (!page) {
    promise->set_value(failure(400, "BadRequest", "`offset` and `limit` must be whole numbers"));
  } else {
    authorise(std::move(user),
              {parts[2].str(), is_local ? parts[4].str() : "", parts[last - 1].str(), *page, promise});
  }
}

Value Visibility::identify(const Call& call) const {
  const kube::Object trust = trust_->find("kube-system/extension-apiserver-authentication");
  const Value& data = or_null(trust)["data"];
  const auto setting = [&](std::string_view name) {
    return parse_json(data[fmt::format("requestheader-{}", name)].text()).value_or(Value());
  };
  const std::optional<std::string> proxy =
      kube::verified_client_name(call.certificates, data["requestheader-client-ca-file"].text());
  const Value allowed = setting("allowed-names");
  if (!proxy || (!allowed.items().empty() && !std::ranges::contains(allowed.items(), *proxy, &Value::text)))
    return {};

  Value user;
  const auto for_each_header = [&](std::string_view name, auto visit) {
    const Value listed = setting(name);
    for (const Value& each : listed.items()) {
      const std::string start = llvm::StringRef(each.text()).lower();
      for (const auto& [header, value] : call.headers) {
        if (header.starts_with(start)) visit(header.substr(start.size()), value);
      }
    }
  };
  for_each_header("username-headers", [&](const std::string& rest, const std::string& value) {
    if (rest.empty() && user["user"].is_null()) user.at("user") = value;
  });
  for_each_header("group-headers", [&](const std::string& rest, const std::string& value) {
    if (rest.empty()) user.at("groups").mutable_items().emplace_back(value);
  });
  for_each_header("extra-headers-prefix", [&](const std::string& rest, const std::string& value) {
    user.at("extra").at(unescaped(rest)).mutable_items().emplace_back(value);
  });
  return user["user"].text().empty() ? Value() : user;
}

void Visibility::authorise(Value user, Question question) {
  const kube::Resource& queues = question.namespace_name.empty() ? api::cluster_queues : api::local_queues;
  user.at("resourceAttributes") = Value::object({{"verb", "get"},
                                                 {"group", api::visibility_group},
                                                 {"version", question.version},
                                                 {"resource", queues.plural},
                                                 {"subresource", subresource},
                                                 {"namespace", question.namespace_name},
                                                 {"name", question.queue}});
  const std::string refusal = fmt::format("{} may not get {}/{} of {}", user["user"].text(), queues.plural,
                                          subresource, kube::key_of(question.namespace_name, question.queue));
  const Value review = Value::object({{"apiVersion", kube::access_reviews.api_version()},
                                      {"kind", kube::access_reviews.kind},
                                      {"spec", std::move(user)}});
  client_->create(kube::access_reviews, review,
                  [this, refusal, question = std::move(question)](const kube::Reply& reply) {
                    if (!reply.ok()) {
                      question.promise->set_value(failure(
                          500, "InternalError", "cannot ask whether that is allowed: " + reply.message));
                    } else if (!reply.body["status"]["allowed"].is_true()) {
                      question.promise->set_value(failure(403, "Forbidden", refusal));
                    } else {
                      questions_.push_back(question);
                    }
                  });
}

void Visibility::answer(const View& view) {
  const Table& table = view.scheduler->table();
  for (const Question& question : std::exchange(questions_, {})) {
    const bool is_local = !question.namespace_name.empty();
    const LocalQueueId local_queue =
        is_local ? table.find_local_queue(question.namespace_name, question.queue) : no_id<LocalQueueId>;
    QueueId queue = is_local ? no_id<QueueId> : table.find_queue(question.queue);
    if (is_set(local_queue)) queue = table.local_queues[local_queue].queue;
    if (!is_set(queue)) {
      question.promise->set_value(failure(
          404, "NotFound",
          fmt::format("there is no queue {}", kube::key_of(question.namespace_name, question.queue))));
      continue;
    }
    question.promise->set_value(
        json(200, Value::object({{"apiVersion", group_version(question.version)},
                                 {"kind", "PendingWorkloadsSummary"},
                                 {"metadata", Value::object()},
                                 {"items", pending_workloads(view, queue, local_queue, question.page)}})));
  }
}

}  // namespace kueuec::controller
