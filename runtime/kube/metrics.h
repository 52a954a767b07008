#pragma once

// Series for Prometheus. Its implementation is the only place that sees prometheus-cpp.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace kueuec::kube {

struct Metric {
  std::string_view name;
  std::string_view help;
};

/// Histograms differ in their buckets.
enum class Scale : std::uint8_t { Waits, Cycles };

/// Not thread-safe.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count(const Metric& metric, const Labels& labels);
  void observe(const Metric& metric, const Labels& labels, double seconds, Scale scale = Scale::Waits);
  /// Drops the counters and histograms of what no longer exists.
  void drop_if(const std::function<bool(const Labels&)>& is_gone);

  /// A figure that is worked out for each scrape, and lasts until the next `render`.
  void show(const Metric& metric, const Labels& labels, double value);
  /// All series in the text format, each with this `replica_role`.
  std::string render(std::string_view role);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace kueuec::kube
