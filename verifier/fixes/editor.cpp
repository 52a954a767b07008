#include "verifier/fixes/editor.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/manifests.h"
#include "compiler/kueue/writer.h"
#include "compiler/language/print.h"
#include "compiler/language/standard_library.h"
#include "compiler/policy/schema.h"

namespace kueuec::fixes {
namespace {

/// Equal if the policies say the same, apart from their queues' rules, and wherever that is written.
std::vector<Value> content_of(Policy policy) {
  for (Queue& queue : policy.queues) {
    queue.preemption.clear();
    queue.rules.clear();
  }
  Diagnostics none;
  std::vector<Value> content = write_kueue_objects(policy, ContextObjects::Include, none);
  policy.queues.clear();
  policy.cohorts.clear();
  content.emplace_back(ArchiveWriter().write(policy));
  return content;
}

bool have_like_rules(const Queue& a, const Queue& b) {
  using enum PreemptionScope;
  return std::ranges::is_permutation(a.rules, b.rules, {}, &Rule::content, &Rule::content) &&
         std::ranges::all_of(std::array{Own, Borrowers, BorrowersWhileBorrowing}, [&](PreemptionScope scope) {
           return equivalent(preemption_condition(a, scope), preemption_condition(b, scope));
         });
}

/// Puts drafts in order, joins those that touch, and gives them their files' line ends. None if they clash.
std::vector<TextEdit> tidy(std::vector<TextEdit> drafts, const Sources& sources) {
  // Objects that share a value each draft the same edit to it.
  std::set<TextEdit> seen;
  std::erase_if(drafts, [&](const TextEdit& draft) { return !seen.insert(draft).second; });
  std::ranges::stable_sort(drafts, {},
                           [](const TextEdit& edit) { return std::tie(edit.file, edit.begin, edit.end); });
  std::vector<TextEdit> edits;
  for (TextEdit& draft : drafts) {
    const std::string_view text = sources.text(draft.file);
    if (draft.text.contains('\n') && text.substr(line_end(text, 0)).starts_with('\r'))
      draft.text = draft.text | std::views::split('\n') | std::views::join_with(std::string_view("\r\n")) |
                   std::ranges::to<std::string>();
    if (edits.empty() || edits.back().file != draft.file || edits.back().end < draft.begin) {
      edits.push_back(std::move(draft));
      continue;
    }
    TextEdit& last = edits.back();
    if (last.end > draft.begin && !(last.text.empty() && draft.text.empty())) return {};
    last.end = std::max(last.end, draft.end);
    last.text += draft.text;
  }
  return edits;
}

}  // namespace

Editor::Editor(const Policy& policy, const Sources& sources, std::span<const InputFile> inputs)
    : policy_(policy), sources_(sources), inputs_(inputs) {
  // The work of loading follows the size of the input, so a large one is loaded only a few times.
  constexpr std::size_t min_loads = 2;
  constexpr std::size_t bytes_to_load = 1U << 20U;
  std::size_t bytes = 1;
  for (const InputFile& input : inputs) bytes += sources.text(input.file).size();
  loads_left_ = std::max(min_loads, bytes_to_load / bytes);

  for (const Queue& queue : policy.queues) {
    for (const ResourceGroup& group : queue.groups) {
      for (const auto& [resource, span] : group.resources) {
        if (span.is_known() && is_language_file(sources.name(span.file)) &&
            !sources.text(span.file).empty() && sources.text(span.file)[offset_of(sources, span)] != '"')
          aliases_.try_emplace(resource, sources.text(span.file), offset_of(sources, span), span.length);
      }
    }
  }
}

std::vector<TextEdit> Editor::edits_for(std::span<const Change> changes) {
  const Policy changed = with_changes(policy_, changes).value();
  std::vector<TextEdit> refused;
  // Editing a shared value is the shorter, and is right if all who share it are to change.
  for (const Shared shared : {Shared::EditAtItsSource, Shared::Override}) {
    if (is_spent()) break;
    std::vector<TextEdit> edits;
    if (std::holds_alternative<UsePolicy>(changes.front().action)) {
      edits = draft_uses(changes);
    } else {
      for (const Target& target : targets_of(changes)) edits.append_range(draft(target, changed, shared));
    }
    edits = tidy(std::move(edits), sources_);
    if (edits.empty() || edits == refused) continue;
    --loads_left_;
    if (loads_as(edits, changed)) return edits;
    refused = std::move(edits);
  }
  return {};
}

std::vector<TextEdit> Editor::draft_uses(std::span<const Change> changes) const {
  const auto file = std::ranges::find_if(inputs_, [&](const InputFile& input) {
    return !input.is_context && input.role == InputFile::Role::Given &&
           is_language_file(sources_.name(input.file));
  });
  if (file == inputs_.end()) return {};
  const std::string_view text = sources_.text(file->file);
  const std::string import =
      "import " + in_quotes(module_of(std::get<UsePolicy>(changes.front().action).policy));
  std::string added = text.contains(import) ? "" : import + '\n';
  for (const Change& change : changes) {
    const auto& use = std::get<UsePolicy>(change.action);
    added += fmt::format("extend {} {} {{ use {} }}\n", spell(use.tree.kind), print_name(use.tree.name),
                         use.policy);
  }
  return {append_to(sources_, file->file, added)};
}

std::vector<TextEdit> Editor::draft(const Target& target, const Policy& changed, Shared shared) {
  const Revision revision{only(target, policy_), only(target, changed), find_metadata(target, policy_)->span};
  const FileId file = revision.name.file;
  // What comes from a compiled table has no text.
  if (!revision.name.is_known() || sources_.text(file).empty()) return {};
  if (is_language_file(sources_.name(file))) return draft_in_language(sources_, aliases_, revision, shared);

  Diagnostics ignored;
  const Value kind = write_kueue_objects(revision.before, ContextObjects::Include, ignored).front()["kind"];
  const auto [first, last] = manifests_in(file).objects.equal_range(revision.name);
  for (const auto& [document, object] : std::ranges::subrange(first, last) | std::views::values) {
    if ((*object)["kind"].is_null() || (*object)["kind"] == kind)
      return draft_in_manifest(sources_, *document, *object, revision, shared);
  }
  return {};
}

const Editor::Manifests& Editor::manifests_in(FileId file) {
  const auto [entry, is_new] = manifests_.try_emplace(file);
  Manifests& manifests = entry->second;
  if (!is_new) return manifests;
  Diagnostics already_reported;
  manifests.documents = read_documents(sources_, file, already_reported);
  for (const Value& document : manifests.documents) {
    for (const Value* object : objects_in(document))
      manifests.objects.insert({(*object)["metadata"]["name"].span(), {&document, object}});
  }
  return manifests;
}

bool Editor::loads_as(std::span<const TextEdit> edits, const Policy& changed) const {
  Sources sources;
  Diagnostics diagnostics;
  Loader loader(sources, diagnostics);
  loader.set_kueue_version(policy_.kueue_version);
  std::size_t applied = 0;
  for (const InputFile& input : inputs_) {
    const std::span<const TextEdit> own = std::ranges::equal_range(edits, input.file, {}, &TextEdit::file);
    if (!input.is_context && input.role != InputFile::Role::Setting) applied += own.size();
    loader.add_input(input, sources_.name(input.file), apply_edits(sources_.text(input.file), own));
  }
  const std::optional<Policy> loaded = std::move(loader).finish();
  return applied == edits.size() && loaded &&
         std::ranges::equal(loaded->queues, changed.queues, have_like_rules) &&
         content_of(*loaded) == content_of(changed);
}

}  // namespace kueuec::fixes
