#include "runtime/kube/client.h"

#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "runtime/kube/backoff.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

/// libcurl cannot ping a connection that is in use. So watches are short, and one that the server does not
/// end on time shows that its connection is dead.
constexpr std::chrono::seconds shortest_watch = 20s;
constexpr std::chrono::seconds longest_watch = 40s;
constexpr std::chrono::seconds thread_patience = 5s;
/// We wait this much longer than the server does, so that its own verdict normally arrives.
constexpr std::chrono::seconds timeout_margin = 5s;
constexpr int max_attempts = 5;

constexpr std::string_view json_type = "application/json";
constexpr std::string_view merge_patch_type = "application/merge-patch+json";
constexpr std::string_view apply_patch_type = "application/apply-patch+yaml";

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (llvm::isAlnum(c) || std::string_view("-._~").contains(c)) {
      out += c;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

std::string collection_path(const Resource& resource, std::string_view namespace_name = "") {
  return fmt::format("/{}/{}{}/{}", resource.group.empty() ? "api" : "apis", resource.api_version(),
                     namespace_name.empty() ? "" : "/namespaces/" + escaped(namespace_name), resource.plural);
}

std::string object_path(const Resource& resource, std::string_view namespace_name, std::string_view name) {
  // Without a name this would be the collection, all of which a DELETE would take. No object is called `%`.
  return collection_path(resource, namespace_name) + '/' + escaped(name.empty() ? "%" : name);
}

std::string object_path(const Resource& resource, const Value& object) {
  return object_path(resource, namespace_of(object), name_of(object));
}

std::string accepted_type(const Resource& resource, bool is_list = false) {
  if (!resource.is_metadata_only) return std::string(json_type);
  return fmt::format("{};as=PartialObjectMetadata{};g=meta.k8s.io;v=v1", json_type, is_list ? "List" : "");
}

std::string filters_of(const Selection& selection) {
  return (selection.name.empty() ? "" : "&fieldSelector=" + escaped("metadata.name=" + selection.name)) +
         (selection.labels.empty() ? "" : "&labelSelector=" + escaped(selection.labels));
}

/// `json` with null in place of whatever is nested deeper than a Value may be.
std::string without_deep_parts(std::string_view json) {
  std::string kept;
  std::size_t depth = 0;
  bool in_string = false;
  bool after_backslash = false;
  for (const char c : json) {
    if (!in_string && (c == '{' || c == '[') && ++depth == max_document_depth) kept += "null";
    if (depth < max_document_depth) kept += c;
    if (!in_string && (c == '}' || c == ']') && depth > 0) --depth;
    if (c == '"' && !after_backslash) in_string = !in_string;
    after_backslash = c == '\\' && !after_backslash;
  }
  return kept;
}

/// The server stores deeper objects than we read, and one of those must not hide the rest of its list.
std::expected<Value, std::string> parse_body(std::string_view text) {
  return parse_kubernetes_json(text).or_else(
      [&](const std::string&) { return parse_kubernetes_json(without_deep_parts(text)); });
}

Outcome outcome_of_failure(std::int64_t status) {
  switch (status) {
    case 404: return Outcome::NotFound;
    case 409: return Outcome::Conflict;
    case 410: return Outcome::Expired;
    case 422: return Outcome::Invalid;
    default: return status >= 300 && status < 500 ? Outcome::Refused : Outcome::Unknown;
  }
}

Reply failure(std::int64_t status, Value body, std::chrono::seconds retry_after = {}) {
  std::string message(body["message"].text());
  if (message.empty()) message = fmt::format("HTTP status {}", status);
  const std::chrono::seconds asked(body["details"]["retryAfterSeconds"].integer().value_or(0));
  return {outcome_of_failure(status), std::move(body), std::move(message),
          std::clamp(std::max(retry_after, asked), 0s, request_timeout)};
}

/// The server has done nothing with such a request, so even a write can be sent again. It answers 503 in this
/// way while it shuts down, and while it replaces the storage of a CRD that has changed.
bool is_shed(const HttpResponse& response) {
  return response.status == 429 || (response.status == 503 && response.retry_after > 0s);
}

Reply reply_to(const HttpResponse& response) {
  if (response.status == 0) return {.outcome = Outcome::Unknown, .message = response.body};
  std::expected<Value, std::string> body = parse_body(response.body);
  if (response.status / 100 != 2)
    return failure(response.status, std::move(body).value_or(Value()), response.retry_after);
  if (!body) return {.outcome = Outcome::Unknown, .message = "the reply is " + body.error()};
  return {.body = std::move(*body)};
}

}  // namespace

Client Client::with_timeout(std::chrono::milliseconds timeout) const {
  Client hasty = *this;
  hasty.timeout_ = timeout;
  return hasty;
}

void Client::get(const Resource& resource, std::string_view namespace_name, std::string_view name,
                 Done done) {
  send(request_for("GET", resource, object_path(resource, namespace_name, name)), std::move(done));
}

void Client::list(const Selection& selection, std::size_t limit, std::string_view next, Done done) {
  const Resource& resource = selection.resource;
  HttpRequest request = request_for("GET", resource, collection_path(resource, selection.namespace_name));
  request.target += fmt::format("&limit={}&continue={}{}", limit, escaped(next), filters_of(selection));
  request.accept = accepted_type(resource, /*is_list=*/true);
  send(std::move(request), std::move(done));
}

void Client::watch(const Selection& selection, std::string_view version, OnEvent on_event, Done done) {
  // A watch that has begun can fail only by an event, after which the server ends it.
  const auto error = std::make_shared<std::optional<Reply>>();
  const auto watch_timeout =
      std::chrono::floor<std::chrono::seconds>(jittered(shortest_watch, longest_watch));
  HttpRequest request{
      .target = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}",
                            collection_path(selection.resource, selection.namespace_name),
                            watch_timeout.count(), escaped(version), filters_of(selection)),
      .accept = accepted_type(selection.resource),
      .timeout = watch_timeout + timeout_margin,
      .is_quiet = !selection.changes_often,
  };
  request.on_line = [error, on_event = std::move(on_event)](std::string_view line) {
    if (*error) return;
    std::expected<Value, std::string> event = parse_body(line);
    if (!event) {
      *error = Reply{.outcome = Outcome::Unknown, .message = "an event is " + event.error()};
      return;
    }
    Value object = std::move(event->at("object"));
    if ((*event)["type"].text() == "ERROR") {
      const std::int64_t status = object["code"].integer().value_or(500);
      *error = failure(status, std::move(object));
    } else {
      on_event((*event)["type"].text(), std::move(object));
    }
  };
  loop_->send(std::move(request), [error, done = std::move(done)](const HttpResponse& response) {
    done(error->value_or(response.status == 200 ? Reply() : reply_to(response)));
  });
}

void Client::create(const Resource& resource, const Value& object, Done done) {
  send(request_for("POST", resource, collection_path(resource, namespace_of(object)), object),
       std::move(done));
}

void Client::update(const Resource& resource, const Value& object, Done done) {
  send(request_for("PUT", resource, object_path(resource, object), object), std::move(done));
}

void Client::update_status(const Resource& resource, const Value& object, Done done) {
  send(request_for("PUT", resource, object_path(resource, object) + "/status", object), std::move(done));
}

void Client::remove(const Resource& resource, const Value& object, Done done) {
  send_deletion(resource, object, "Background", std::move(done));
}

void Client::remove_after_dependents(const Resource& resource, const Value& object, Done done) {
  send_deletion(resource, object, "Foreground", std::move(done));
}

void Client::patch(const Resource& resource, const Value& changes, Done done) {
  send(request_for("PATCH", resource, object_path(resource, changes), changes, merge_patch_type),
       std::move(done));
}

void Client::patch_status(const Resource& resource, const Value& changes, Done done) {
  send(request_for("PATCH", resource, object_path(resource, changes) + "/status", changes, merge_patch_type),
       std::move(done));
}

void Client::apply_status(const Resource& resource, const Value& object, std::string_view manager,
                          Done done) {
  HttpRequest request =
      request_for("PATCH", resource, object_path(resource, object) + "/status", object, apply_patch_type);
  request.target += "&force=true&fieldManager=" + escaped(manager);
  send(std::move(request), std::move(done));
}

HttpRequest Client::request_for(std::string method, const Resource& resource, std::string_view path,
                                const Value& body, std::string_view content_type) const {
  return {
      .method = std::move(method),
      .target = fmt::format("{}?timeout={}ms", path, timeout_.count()),
      .accept = accepted_type(resource),
      .content_type = std::string(content_type),
      .body = body.is_null() ? "" : to_json(body),
      .timeout = timeout_ + timeout_ * timeout_margin.count() / request_timeout.count(),
      .is_quiet = timeout_ != request_timeout,
  };
}

void Client::send_deletion(const Resource& resource, const Value& object, std::string_view propagation,
                           Done done) {
  const Value& metadata = object["metadata"];
  const Value options = Value::object({
      {"propagationPolicy", propagation},
      {"preconditions",
       Value::object({{"uid", metadata["uid"]}, {"resourceVersion", metadata["resourceVersion"]}})},
  });
  send(request_for("DELETE", resource, object_path(resource, object), options), std::move(done));
}

void Client::send(HttpRequest request, Done done, int attempt) {
  HttpRequest copy = request;
  loop_->send(std::move(copy), [this, request = std::move(request), done = std::move(done),
                                attempt](const HttpResponse& response) {
    const std::chrono::milliseconds pause = std::clamp(response.retry_after, 1s, request_timeout);
    if (!is_shed(response) || attempt == max_attempts || pause > timeout_) {
      done(reply_to(response));
      return;
    }
    loop_->after(jittered(pause, pause * 5 / 4),
                 [this, request, done, attempt] { send(request, done, attempt + 1); });
  });
}

Reply call_from_thread(Client& client, std::function<void(Client&, Client::Done)> call) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  std::future<Reply> reply = promise->get_future();
  client.loop().post([&client, promise, call = std::move(call)] {
    call(client, [promise](Reply answer) { promise->set_value(std::move(answer)); });
  });
  if (reply.wait_for(thread_patience) == std::future_status::ready) return reply.get();
  return {.outcome = Outcome::Unknown, .message = "the API server did not answer in time"};
}

}  // namespace kueuec::kube
