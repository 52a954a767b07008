#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "runtime/controller/status/view.h"
#include "runtime/kube/http_server.h"

namespace kueuec::controller {

/// Kueue's API for the workloads that wait in a queue, as an extension of the cluster's. It believes only the
/// API server about who is asking, and then asks that whether they may.
class Visibility {
 public:
  explicit Visibility(kube::Watches& watches);
  Visibility(const Visibility&) = delete;
  Visibility& operator=(const Visibility&) = delete;
  ~Visibility() = default;

  std::expected<void, std::string> listen(std::string_view address);

  /// Whether somebody who may has asked, and waits for `answer`.
  bool has_questions() const { return !questions_.empty(); }
  void answer(const View& view);

 private:
  using Response = kube::HttpServer::Response;
  using Promise = std::shared_ptr<std::promise<Response>>;

  /// A request, once it has left the server's thread.
  struct Call {
    std::string path;
    kube::HttpServer::Request::Fields query;
    kube::HttpServer::Request::Fields headers;
    std::string certificates;
  };
  struct Question {
    std::string version;
    /// Empty for a ClusterQueue.
    std::string namespace_name;
    std::string queue;
    Page page;
    Promise promise;
  };

  Response serve(const kube::HttpServer::Request& request);
  void take(const Call& call, const Promise& promise);
  /// The fields of a SubjectAccessReview that name the user. Null unless the API server vouches for them.
  Value identify(const Call& call) const;
  void authorise(Value user, Question question);

  kube::Client* client_;
  kube::Cache* trust_;
  std::vector<Question> questions_;
  std::unique_ptr<kube::HttpServer> server_;
};

}  // namespace kueuec::controller
