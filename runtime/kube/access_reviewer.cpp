#include "runtime/kube/access_reviewer.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

constexpr Resource token_reviews{"authentication.k8s.io", "v1", "tokenreviews", "TokenReview"};
constexpr Clock::duration permission_lifetime = 60s;
constexpr Clock::duration review_patience = 5s;

}  // namespace

AccessReviewer::Verdict AccessReviewer::review(std::string_view token) {
  if (token.empty()) return Verdict::Unauthenticated;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(allowed_until_, [](const auto& entry) { return entry.second < Clock::now(); });
    if (allowed_until_.contains(token)) return Verdict::Allowed;
  }

  const std::unique_lock turn(asking_, review_patience);
  const Verdict verdict = turn ? ask(token) : Verdict::Unknown;
  const std::scoped_lock lock(mutex_);
  if (verdict == Verdict::Allowed) allowed_until_.emplace(token, Clock::now() + permission_lifetime);
  return verdict;
}

AccessReviewer::Verdict AccessReviewer::ask(std::string_view token) const {
  const Reply identity = create(token_reviews, Value::object({{"token", token}}));
  if (!identity.ok()) return Verdict::Unknown;
  if (!identity.body["status"]["authenticated"].is_true()) return Verdict::Unauthenticated;

  const Value& user = identity.body["status"]["user"];
  const Reply access =
      create(access_reviews,
             Value::object({{"user", user["username"]},
                            {"uid", user["uid"]},
                            {"groups", user["groups"]},
                            {"extra", user["extra"]},
                            {"nonResourceAttributes", Value::object({{"verb", "get"}, {"path", path_}})}}));
  if (!access.ok()) return Verdict::Unknown;
  return access.body["status"]["allowed"].is_true() ? Verdict::Allowed : Verdict::Forbidden;
}

Reply AccessReviewer::create(const Resource& kind, Value spec) const {
  const Value review =
      Value::object({{"apiVersion", kind.api_version()}, {"kind", kind.kind}, {"spec", std::move(spec)}});
  return call_from_thread(*client_, [&kind, review](Client& client, Client::Done done) {
    client.create(kind, review, std::move(done));
  });
}

}  // namespace kueuec::kube
