#include "tests/controller/replica.h"

#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace kueuec::testing {

std::string compile(const Scratch& scratch, std::string_view policy, std::vector<std::string> arguments) {
  std::string output = scratch.path() / "compiled";
  arguments.insert(arguments.begin(), {program_path("kueuec"), "compile", scratch.write("policy.kq", policy),
                                       "--no-verify", "-o", output});
  Process compiler(std::move(arguments), scratch.path() / "compile.log");
  if (compiler.wait() != 0) FAIL(compiler.output());
  return output;
}

Replica::Replica(const Installation& installation, const Launch& launch, bool is_registered)
    : address_(fmt::format("127.0.0.1:{}", free_port())), token_(installation.admin_token()) {
  std::vector<std::string> command{
      program_path("kueuec"), "run",
      "--health-address",     address_,
      "--metrics-address",    address_,
      "--kubeconfig",         launch.kubeconfig.empty() ? installation.kubeconfig() : launch.kubeconfig};
  command.insert(command.end(), {"--namespace", installation.namespace_name()});
  if (is_registered || installation.has_lasting_webhooks())
    command.insert(command.end(), {"--webhook-address", installation.webhook_address()});
  if (!launch.configuration.contains("leaderElection") &&
      !std::ranges::contains(launch.arguments, "--leader-elect"))
    command.emplace_back("--no-leader-elect");
  command.append_range(launch.arguments);
  if (!launch.policy.empty()) command.insert(command.end(), {"--table", compile(scratch_, launch.policy)});
  if (!launch.configuration.empty())
    command.insert(command.end(),
                   {"--config", scratch_.write("config.yaml", configuration_file(launch.configuration))});
  process_.emplace(std::move(command), scratch_.path() / "controller.log");
}

Replica::~Replica() {
  const std::string text = log();
  for (const char* sign : {"Sanitizer", "runtime error:", "Assertion"}) {
    if (text.contains(sign)) FAIL_CHECK(text);
  }
  if (!may_be_forbidden_ && text.contains("is forbidden: User")) FAIL_CHECK(text);
}

std::optional<double> Replica::metric(std::string_view name, const std::vector<std::string>& labels) const {
  return sum_of_series(scrape().body, name, labels);
}

std::optional<double> sum_of_series(std::string_view text, std::string_view name,
                                    const std::vector<std::string>& labels) {
  std::optional<double> sum;
  for (const llvm::StringRef line : llvm::split(text, '\n')) {
    if (line.split('{').first == llvm::StringRef(name) &&
        std::ranges::all_of(labels, [&](const std::string& label) { return line.contains(label); }))
      sum = sum.value_or(0) + std::stod(line.rsplit(' ').second.str());
  }
  return sum;
}

}  // namespace kueuec::testing
