#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "runtime/kube/client.h"

namespace kueuec::kube {

inline constexpr Resource access_reviews{"authorization.k8s.io", "v1", "subjectaccessreviews",
                                         "SubjectAccessReview"};

/// Asks the API server who holds a token, and whether they may get one path. It is for a server's threads.
class AccessReviewer {
 public:
  enum class Verdict : std::uint8_t { Allowed, Unauthenticated, Forbidden, Unknown };

  AccessReviewer(Client& client, std::string path) : client_(&client), path_(std::move(path)) {}

  Verdict review(std::string_view token);

 private:
  Verdict ask(std::string_view token) const;
  Reply create(const Resource& kind, Value spec) const;

  Client* client_;
  std::string path_;
  /// It is held while the server is asked, so strangers cannot make us ask it more than one thing at a time.
  std::timed_mutex asking_;
  std::mutex mutex_;
  /// By token.
  std::map<std::string, Clock::time_point, std::less<>> allowed_until_;
};

}  // namespace kueuec::kube
