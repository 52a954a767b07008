#include "runtime/kube/metrics.h"

#include <utility>
#include <vector>

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace kueuec::kube {
namespace {

using prometheus::MetricType;

/// Kueue's, so that its dashboards fit.
std::vector<double> buckets_of(Scale scale) {
  if (scale == Scale::Cycles) return {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};
  return {1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10'240};
}

template <class Series>
struct Family {
  std::string help;
  std::map<Metrics::Labels, Series> series;
};
template <class Series>
using Families = std::map<std::string, Family<Series>, std::less<>>;

template <class Series>
std::map<Metrics::Labels, Series>& series_of(Families<Series>& families, const Metric& metric) {
  auto known = families.find(metric.name);
  if (known == families.end())
    known = families.try_emplace(std::string(metric.name), std::string(metric.help)).first;
  return known->second.series;
}

prometheus::ClientMetric collected(const prometheus::Counter& counter) { return counter.Collect(); }
prometheus::ClientMetric collected(const prometheus::Histogram& histogram) { return histogram.Collect(); }
prometheus::ClientMetric collected(double value) { return {.counter = {value}, .gauge = {value}}; }

template <class Series>
void collect(const Families<Series>& families, MetricType type, std::string_view role,
             std::vector<prometheus::MetricFamily>& all) {
  for (const auto& [name, family] : families) {
    prometheus::MetricFamily& out =
        all.emplace_back(name, family.help, name.ends_with("_total") ? MetricType::Counter : type);
    for (const auto& [labels, series] : family.series) {
      prometheus::ClientMetric& metric = out.metric.emplace_back(collected(series));
      for (const auto& [key, value] : labels) metric.label.emplace_back(key, value);
      metric.label.emplace_back("replica_role", std::string(role));
    }
  }
}

}  // namespace

struct Metrics::Impl {
  Families<prometheus::Counter> counters;
  Families<prometheus::Histogram> histograms;
  Families<double> shown;
};

Metrics::Metrics() : impl_(std::make_unique<Impl>()) {}
Metrics::~Metrics() = default;

void Metrics::count(const Metric& metric, const Labels& labels) {
  series_of(impl_->counters, metric)[labels].Increment();
}

void Metrics::observe(const Metric& metric, const Labels& labels, double seconds, Scale scale) {
  auto& series = series_of(impl_->histograms, metric);
  auto known = series.find(labels);
  if (known == series.end()) known = series.try_emplace(labels, buckets_of(scale)).first;
  known->second.Observe(seconds);
}

void Metrics::drop_if(const std::function<bool(const Labels&)>& is_gone) {
  const auto sweep = [&](auto& families) {
    for (auto& [name, family] : families)
      std::erase_if(family.series, [&](const auto& series) { return is_gone(series.first); });
  };
  sweep(impl_->counters);
  sweep(impl_->histograms);
}

void Metrics::show(const Metric& metric, const Labels& labels, double value) {
  series_of(impl_->shown, metric)[labels] = value;
}

std::string Metrics::render(std::string_view role) {
  std::vector<prometheus::MetricFamily> all;
  collect(impl_->counters, MetricType::Counter, role, all);
  collect(impl_->histograms, MetricType::Histogram, role, all);
  collect(std::exchange(impl_->shown, {}), MetricType::Gauge, role, all);
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace kueuec::kube
