#include <fmt/format.h>

#include "cli/clusters.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "compiler/base/text.h"
#include "compiler/driver/import.h"

namespace kueuec::cli {
namespace {

void tell_what_is_left(const Policy& policy) {
  std::vector<std::string> left;
  const auto count = [&](const auto& objects, std::string_view noun) {
    const auto number =
        std::ranges::count_if(objects, [](const auto& object) { return !object.meta.is_context; });
    if (number > 0) left.push_back(count_of(number, noun));
  };
  count(policy.nodes, "node");
  count(policy.samples, "job");
  count(policy.pod_priorities, "PriorityClass object");
  count(policy.limit_ranges, "LimitRange");
  count(policy.resource_quotas, "ResourceQuota");
  count(policy.runtime_classes, "RuntimeClass object");
  count(policy.device_classes, "DeviceClass object");
  count(policy.claim_templates, "ResourceClaimTemplate");
  count(policy.device_slices, "ResourceSlice");
  if (!policy.claims.empty() || std::ranges::any_of(policy.queues, &Traffic::says_anything, &Queue::traffic))
    left.emplace_back("what `only`, `assert` and `allow` say");
  if (!left.empty())
    print_message(fmt::format(
        "note: not imported: {}; keep giving these beside the new file, or the old input as `--context`\n",
        join_words(left)));
}

}  // namespace

ExitStatus import_command(const ImportArguments& arguments) {
  Sources sources;
  const std::optional<PolicyArguments> cluster = choose_cluster(arguments.policy, sources);
  const std::optional<Policy> policy = cluster ? load_policy(*cluster, sources) : std::nullopt;
  if (!policy) return ExitStatus::BadInput;
  const std::expected<std::string, std::string> text = import_policy(*policy);
  if (!text) {
    print_message(fmt::format("error: the language cannot say this policy: {}\n", printable(text.error())));
    return ExitStatus::BadInput;
  }
  tell_what_is_left(*policy);
  return write_result(arguments.output, *text) ? ExitStatus::Fine : ExitStatus::BadInput;
}

}  // namespace kueuec::cli
