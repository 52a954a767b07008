#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "reports/simulation.h"

namespace kueuec::reports {
namespace {

using simulator::Figures;
using simulator::Metric;

Value write_real(double number) { return Value::Number{fmt::format("{:.3f}", number)}; }

Value write_tally(const simulator::JobCounts& tally) {
  Value written = Value::object(
      {{"jobs", tally.jobs()}, {"neverRan", tally.stranded}, {"preemptions", tally.preemptions}});
  if (tally.waits.empty()) return written;
  written.at("waitSeconds") = Value::object({{"mean", write_real(tally.mean_wait())},
                                             {"p50", tally.percentile(50)},
                                             {"p95", tally.percentile(95)},
                                             {"p99", tally.percentile(99)},
                                             {"max", tally.percentile(100)}});
  return written;
}

Value write_usage(const decltype(Figures::usage)::value_type& entry, const Figures& figures) {
  const auto& [resource, flavor] = entry.first;
  const simulator::Usage& usage = entry.second;
  const double unit = resource == cpu_resource ? 1000 : 1;
  const bool is_cluster = figures.name.empty();
  const std::optional<double> idle = is_cluster || figures.is_queue ? figures.idle(usage) : std::nullopt;
  return Value::object({{"flavor", flavor},
                        {"resource", resource},
                        {"nominal", show_amount(usage.nominal, resource)},
                        {"meanUsed", write_real(usage.mean() / unit)},
                        {"meanBorrowed", write_real(usage.borrowed / unit)},
                        {"meanIdle", idle ? write_real(*idle / unit) : Value()},
                        {"peakDemand", is_cluster ? write_real(usage.peak_demand / unit) : Value()},
                        {"lostHours", write_real(usage.lost / unit / 3600)}});
}

Value write_figures(const Figures& figures) {
  Value::Object members = {{"name", unless_empty(figures.name)}};
  const Value tally = write_tally(figures.tally);
  members.append_range(tally.members());
  members.push_back({"neverRanBecause", unless_empty(figures.obstacle)});
  members.push_back({"priorities", write_list(figures.by_priority, [](const auto& entry) {
                       Value written = write_tally(entry.second);
                       written.at("priority") = entry.first;
                       return written;
                     })});
  members.push_back({"usage", write_list(figures.usage, std::bind_back(write_usage, std::cref(figures)))});
  return Value::object(std::move(members));
}

Value write_estimate(const Metric& metric, const simulator::Estimate& estimate) {
  const double unit =
      (metric.resource == cpu_resource ? 1000 : 1) * (metric.measure == simulator::Measure::Lost ? 3600 : 1);
  return Value::object({{"queue", unless_empty(metric.jobs.queue)},
                        {"priority", metric.jobs.priority ? Value(*metric.jobs.priority) : Value()},
                        {"flavor", unless_empty(metric.flavor)},
                        {"resource", unless_empty(metric.resource)},
                        {"measure", spell(metric.measure)},
                        {"mean", write_real(estimate.mean / unit)},
                        {"low", write_real(estimate.low / unit)},
                        {"high", write_real(estimate.high / unit)}});
}

Value write_run(const Simulations::Run& run) {
  const simulator::Simulation& recorded = run.replications.recorded;
  Value written = Value::object({{"policy", run.name}, {"cluster", write_figures(recorded.cluster)}});
  for (const bool are_queues : {true, false}) {
    Value::Array& list = written.at(are_queues ? "queues" : "cohorts").mutable_items();
    for (const Figures& holder : recorded.tree) {
      if (holder.is_queue == are_queues) list.push_back(write_figures(holder));
    }
  }
  written.at("notes") = Value::Array(std::from_range, recorded.notes);
  if (run.replications.count == 1) return written;
  written.at("estimates") = write_list(run.replications.series, [&](const auto& entry) {
    return write_estimate(entry.first, *run.replications.estimate(entry.first));
  });
  return written;
}

/// The overall ones, and those beyond the noise.
Value::Array write_differences(const simulator::Comparison& comparison) {
  Value::Array list;
  for (const auto& [metric, difference] : comparison.differences) {
    if (metric.is_overall() || difference.effect != simulator::Effect::None)
      list.emplace_back(write_estimate(metric, difference.estimate)).at("effect") = spell(difference.effect);
  }
  return list;
}

}  // namespace

Value write_simulations(const Simulations& simulations) {
  const simulator::Load& load = simulations.load;
  const bool compares = simulations.compares();
  return Value::object({{"conclusion", Value::Array(std::from_range, conclusion_of(simulations))},
                        {"effect", compares ? Value(spell(simulations.comparison.effect)) : Value()},
                        {"differences", compares ? write_differences(simulations.comparison) : Value()},
                        {"jobs", load.arrivals.size()},
                        {"seconds", load.end.unix_seconds - load.start().unix_seconds},
                        {"replications", simulations.replications()},
                        {"result", write_run(simulations.runs.back())},
                        {"against", compares ? write_run(simulations.runs.front()) : Value()},
                        {"notes", Value::Array(std::from_range, load.notes)}});
}

std::string as_json(const Simulations& simulations) { return to_pretty_json(write_simulations(simulations)); }

}  // namespace kueuec::reports
