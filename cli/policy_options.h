#pragma once

// The options that several commands on a policy share.

#include "cli/arguments.h"

namespace kueuec::cli {

/// An option that may be repeated, and that takes one value each time so that a path can follow it.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                            const std::string& description);
CLI::Option* add_file(CLI::App& command, const std::string& name, std::string& path,
                      const std::string& description);
void add_threads(CLI::App& command, unsigned& threads);

void add_settings(CLI::App& command, std::vector<std::string>& settings);
void add_surroundings(CLI::App& command, PolicyArguments& arguments);
void add_cluster(CLI::App& command, PolicyArguments& arguments);
void add_render(CLI::App& command, PolicyArguments& arguments);
/// `PATH`, and the three above.
void add_policy_options(CLI::App& command, PolicyArguments& arguments);

void add_gate(CLI::App& command, GateArguments& gate);
CLI::Option* add_baseline(CLI::App& command, PolicyArguments& arguments);
void add_verbose(CLI::App& command, GateArguments& gate);
void add_workers(CLI::App& command, GateArguments& gate);

}  // namespace kueuec::cli
