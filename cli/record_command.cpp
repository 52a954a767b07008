#include <fmt/format.h>

#include "cli/cluster_commands.h"
#include "cli/console.h"
#include "cli/recording_file.h"
#include "compiler/base/text.h"
#include "runtime/controller/api/names.h"
#include "runtime/kube/cache.h"
#include "runtime/kube/clock.h"
#include "runtime/kube/stop_signals.h"
#include "runtime/log/log.h"
#include "simulator/recording.h"

namespace kueuec::cli {
namespace {

/// Lists and watches Workloads, and does nothing else to the cluster.
class Recorder {
 public:
  using Result = std::expected<void, std::string>;

  Recorder(const RecordArguments& arguments, kube::ClusterAccess access)
      : arguments_(arguments), loop_(std::move(access)), signals_(loop_), file_(arguments.file) {
    workloads_.namespace_name = arguments.namespace_name;
    workloads_.changes_often = true;
  }

  Result run() {
    return find_version().and_then([&] { return file_.open(); }).and_then([&] { return follow(); });
  }

 private:
  /// Kueue 0.14 has only v1beta1.
  Result find_version() {
    kube::Reply reply;
    for (const std::string_view version : {"v1beta2", "v1beta1"}) {
      workloads_.resource.version = version;
      reply = kube::wait_for(client_, &kube::Client::list, workloads_, 1U, "");
      if (reply.outcome != kube::Outcome::NotFound) break;
    }
    if (reply.outcome == kube::Outcome::NotFound)
      return std::unexpected(fmt::format("{} has no Workloads; is Kueue installed there?", loop_.server()));
    if (!reply.ok()) return std::unexpected(cannot("list", reply));
    if (arguments_.is_once) return {};
    // The cache would try again for ever, and whoever may only list should hear of that at once.
    client_.watch(
        workloads_, kube::version_of(reply.body), [](std::string_view, const Value&) {},
        [this](const kube::Reply& end) {
          if (end.outcome == kube::Outcome::Refused && end.retry_after.count() == 0)
            failure_ = cannot("watch", end);
        });
    return {};
  }

  Result follow() {
    const kube::Cache cache(
        client_, workloads_,
        {std::bind_front(&Recorder::on_change, this), std::bind_front(&Recorder::on_failure, this)});
    for (bool is_watching = false; !signals_.have_arrived() && !(arguments_.is_once && cache.is_filled());) {
      if (cache.is_filled() && !std::exchange(is_watching, true))
        log::info("watching Workloads at {}, after adding {} that had ended", loop_.server(), added_);
      loop_.turn(kube::until_woken);
      if (Result flushed = file_.flush(); !flushed) return flushed;
      if (!failure_.empty()) return std::unexpected(failure_);
    }
    log::info("added {} to `{}`", count_of(added_, "Workload"), arguments_.file);
    return {};
  }

  void on_change(kube::Change change, const Value& workload) {
    const bool is_gone = change == kube::Change::Removed;
    if (!is_gone) outage_.reset();
    const std::optional<Instant> ended =
        simulator::end_of_run(workload, is_gone ? std::optional(last_contact()) : std::nullopt);
    if (!ended || file_.has(kube::uid_of(workload))) return;
    const std::expected<std::string, std::string> line = simulator::recorded_line(workload, *ended);
    file_.add(kube::uid_of(workload), line.value_or(""));
    if (line) {
      ++added_;
    } else {
      log::warning({"Workload", kube::key_of(workload)}, "it is not recorded: {}", line.error());
    }
  }

  void on_failure(const kube::Reply& reply) {
    if (arguments_.is_once) {
      failure_ = cannot("list", reply);
      return;
    }
    log::warning("cannot watch Workloads, and will try again: {}", reply.message);
    outage_ = {last_contact(), kube::wall_time()};
  }

  /// What vanished while the server was out of reach is known to have run only until that began.
  Instant last_contact() const {
    const Instant now = kube::wall_time();
    const std::chrono::seconds between_failures = 2 * (kube::request_timeout + workloads_.longest_backoff);
    return outage_ && now < outage_->last_failure.plus_seconds(between_failures.count()) ? outage_->began
                                                                                         : now;
  }

  std::string cannot(std::string_view verb, const kube::Reply& reply) const {
    return fmt::format("cannot {} Workloads at {}: {}", verb, loop_.server(), reply.message);
  }

  struct Outage {
    Instant began;
    Instant last_failure;
  };

  const RecordArguments& arguments_;
  kube::EventLoop loop_;
  kube::StopSignals signals_;
  kube::Client client_{loop_};
  kube::Selection workloads_{controller::api::workloads};
  RecordingFile file_;
  std::size_t added_ = 0;
  std::optional<Outage> outage_;
  /// Why it cannot go on.
  std::string failure_;
};

}  // namespace

ExitStatus record_command(const RecordArguments& arguments) {
  const Recorder::Result done =
      kube::find_cluster(arguments.kubeconfig, kube::Environment::of_this_process())
          .and_then([&](const kube::ClusterAccess& access) { return Recorder(arguments, access).run(); });
  return done ? ExitStatus::Fine : refuse(done.error());
}

}  // namespace kueuec::cli
