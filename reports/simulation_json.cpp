#include <numeric>

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "reports/simulation.h"

namespace kueuec::reports {
namespace {

using simulator::Figures;

Value write_real(double number) { return Value::Number{fmt::format("{:.3f}", number)}; }

Value write_tally(const simulator::JobCounts& tally) {
  Value written = Value::object(
      {{"jobs", tally.jobs()}, {"neverRan", tally.stranded}, {"preemptions", tally.preemptions}});
  if (tally.waits.empty()) return written;
  const double total = std::accumulate(tally.waits.begin(), tally.waits.end(), 0.0);
  written.at("waitSeconds") =
      Value::object({{"mean", write_real(total / static_cast<double>(tally.waits.size()))},
                     {"p50", tally.percentile(50)},
                     {"p95", tally.percentile(95)},
                     {"p99", tally.percentile(99)},
                     {"max", tally.percentile(100)}});
  return written;
}

Value write_usage(const decltype(Figures::usage)::value_type& entry) {
  const auto& [resource, flavor] = entry.first;
  const simulator::Usage& usage = entry.second;
  const double unit = resource == cpu_resource ? 1000 : 1;
  return Value::object({{"flavor", flavor},
                        {"resource", resource},
                        {"nominal", show_amount(usage.nominal, resource)},
                        {"meanUsed", write_real(usage.mean() / unit)},
                        {"meanBorrowed", write_real(usage.borrowed / unit)},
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
  members.push_back({"usage", write_list(figures.usage, write_usage)});
  return Value::object(std::move(members));
}

Value write_run(const Simulations::Run& run) {
  Value written = Value::object({{"policy", run.policy}, {"cluster", write_figures(run.figures.cluster)}});
  for (const bool are_queues : {true, false}) {
    Value::Array& list = written.at(are_queues ? "queues" : "cohorts").mutable_items();
    for (const Figures& holder : run.figures.tree) {
      if (holder.is_queue == are_queues) list.push_back(write_figures(holder));
    }
  }
  written.at("notes") = Value::Array(std::from_range, run.figures.notes);
  return written;
}

}  // namespace

std::string as_json(const Simulations& simulations) {
  const simulator::Load& load = simulations.load;
  Value document = Value::object({{"jobs", load.arrivals.size()},
                                  {"seconds", load.end.unix_seconds - load.start().unix_seconds},
                                  {"result", write_run(simulations.runs.back())}});
  if (simulations.runs.size() > 1) document.at("against") = write_run(simulations.runs.front());
  document.at("notes") = Value::Array(std::from_range, load.notes);
  return to_pretty_json(document);
}

}  // namespace kueuec::reports
