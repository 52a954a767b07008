#pragma once

// What the commands that simulate have in common.

#include "cli/console.h"
#include "reports/simulation.h"

namespace kueuec::cli {

/// What a report calls the policy of a cluster that was chosen by `given`.
std::string title_of(const PolicyArguments& given, const PolicyArguments& cluster);

/// With its growth. It prints what there is to say about the file.
std::optional<simulator::Load> load_history(const std::string& path, const SimulationArguments& run,
                                            Sources& sources);

struct Experiment {
  std::string name;
  const Policy& policy;
  const simulator::Load& load;
};

/// Of one, or of two with the one to compare against first. The result refers to the load of the last.
reports::Simulations run_simulations(const std::vector<Experiment>& experiments,
                                     const SimulationArguments& run, unsigned threads);

/// Writes the HTML page to `page`, unless that is empty, and the chosen format to `output`.
[[nodiscard]] bool write_reports(const auto& report, const std::string& page, ReviewFormat format,
                                 const std::string& output) {
  if (!page.empty() && !write_result(page, as_html(report))) return false;
  if (page == output) return true;
  switch (format) {
    case ReviewFormat::Text: return write_result(output, as_text(report));
    case ReviewFormat::Json: return write_result(output, as_json(report));
    case ReviewFormat::Markdown: return write_result(output, as_markdown(report));
  }
  std::unreachable();
}

}  // namespace kueuec::cli
