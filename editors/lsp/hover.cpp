#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/text.h"
#include "editors/lsp/analysis.h"
#include "reports/grid.h"
#include "reports/markup.h"
#include "verifier/context/entitlement.h"
#include "verifier/verifier.h"

namespace kueuec::lsp {
namespace {

constexpr std::uint32_t max_lines = 14;
/// One line can declare any number, in a loop.
constexpr std::size_t max_queues = 4;

std::string describe_queue(const std::string& name, const Policy& policy) {
  const verifier::Options options{.checks = {Check::Guarantee}, .subject = name, .heeds_claims = false};
  const verifier::VerificationContext context(policy, options);
  const verifier::Report report = verify(policy, options);
  const verifier::Entitlements entitlements(context, report);
  const Table& table = context.table();
  const QueueId queue = table.find_queue(name);
  const Table::QuotaNode& quota_node = table.quota_node_of(queue);

  reports::Grid grid{{"", "nominal", "guaranteed", "ceiling"}};
  for (const Table::Quota& quota : quota_node.quotas) {
    const std::string& resource = table.resources[quota.flavor_resource.resource];
    const verifier::Entitlement amounts = entitlements.of(queue, quota.flavor_resource);
    grid.rows.push_back({fmt::format("{} on {}", resource, table.flavors[quota.flavor_resource.flavor].name),
                         show_amount(amounts.nominal, resource), amounts.show_guaranteed(resource),
                         show_amount(amounts.potential_available, resource)});
  }
  std::string text = reports::escape_markdown(fmt::format(
      "queue `{}`{}", name,
      is_set(quota_node.parent) ? " in " + ticked(table.quota_nodes[quota_node.parent].name) : ""));
  if (!grid.rows.empty()) text += "\n\n" + grid.as_markdown();
  for (const verifier::Result& result : report.results) {
    if (result.subject_kind == SubjectKind::Queue)
      text +=
          fmt::format("\n**{}**: {}\n", spell(result.verdict()), reports::escape_markdown(result.message));
  }
  return text + '\n';
}

/// Its declaration with the comment above it, and the body of a policy.
std::string quote(const Name& name, const Sources& sources) {
  const auto line = [&](std::uint32_t number) -> llvm::StringRef {
    return sources.line(name.span.file, number).value_or("");
  };
  std::uint32_t first = name.span.line;
  while (name.span.line - first < max_lines && line(first - 1).ltrim().starts_with('#')) --first;
  std::uint32_t last = name.span.line;
  if (name.kind == "policy" && line(last).rtrim().ends_with('{')) {
    while (last - name.span.line < max_lines && !line(last).starts_with('}')) ++last;
  }
  std::string text;
  for (std::uint32_t number = first; number <= last; ++number) text += printable(line(number)) + '\n';
  return reports::markdown_block(text) + reports::escape_markdown(ticked(sources.location(name.span)));
}

}  // namespace

std::string describe(const Name& name, const Analysis& analysis) {
  if (name.kind != "queue" || !analysis.policy) return quote(name, analysis.sources);
  std::string text;
  std::size_t count = 0;
  for (const Queue& queue : analysis.policy->queues) {
    const bool is_meant = name.text.empty() ? queue.meta.span == name.span : queue.meta.name == name.text;
    if (is_meant && ++count <= max_queues) text += describe_queue(queue.meta.name, *analysis.policy);
  }
  if (count > max_queues) text += fmt::format("and {} more", count - max_queues);
  return text.empty() ? quote(name, analysis.sources) : text;
}

}  // namespace kueuec::lsp
