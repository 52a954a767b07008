#include "verifier/story.h"

#include <fmt/format.h>

#include "compiler/base/text.h"

namespace kueuec::verifier {
namespace {

class Narrator {
 public:
  explicit Narrator(const Rehearsal& rehearsal)
      : rehearsal_(rehearsal), table_(rehearsal.world().table()), jobs_(rehearsal.script().jobs) {
    for (const JobId job : jobs_.ids()) shows_priorities_ |= rehearsal.spec(job).priority != 0;
  }

  std::vector<std::string> tell() {
    for (std::size_t index = 0; index < rehearsal_.moments().size(); ++index) {
      const Script::Step& step = rehearsal_.script().steps[index];
      if (!step.finish.empty()) tell_finish(step.finish);
      for (std::span<const JobId> rest = step.submit; !rest.empty();) {
        const Sample* sample = jobs_[rest.front()].sample;
        const auto is_other = [&](JobId job) { return !sample || jobs_[job].sample != sample; };
        const auto count =
            static_cast<std::size_t>(std::ranges::find_if(rest.subspan(1), is_other) - rest.begin());
        tell_submission(rest.first(count), rehearsal_.moments()[index], rest.size() < step.submit.size());
        rest = rest.subspan(count);
      }
      if (const Outcome& outcome = rehearsal_.moments()[index].outcome; !outcome.unsettled)
        tell_side_effects(step, outcome);
    }
    return std::move(lines_);
  }

  const std::map<JobId, std::size_t>& line_of() const { return line_of_; }

 private:
  std::string submitter(JobId job) const {
    return is_set(jobs_[job].queue) ? ticked(table_.name_of(jobs_[job].queue))
                                    : "Namespace " + ticked(rehearsal_.spec(job).namespace_name);
  }

  void tell_finish(std::span<const JobId> finished) {
    std::vector<std::string> lines;
    for (const JobId job : finished) {
      if (std::string line = std::to_string(line_of_.at(job)); !std::ranges::contains(lines, line))
        lines.push_back(std::move(line));
    }
    lines_.push_back(finished.size() == 1 ? fmt::format("A job from line {} ends.", lines.front())
                                          : fmt::format("{} jobs from line{} {} end.", finished.size(),
                                                        lines.size() > 1 ? "s" : "", join_words(lines)));
  }

  void tell_submission(std::span<const JobId> copies, const Rehearsal::Moment& moment, bool is_simultaneous) {
    const JobId first = copies.front();
    const WorkloadSpec& spec = rehearsal_.spec(first);
    std::string size = describe_size(spec) + (copies.size() > 1 ? " each" : "");
    if (shows_priorities_) size += fmt::format(", priority {}", spec.priority);
    std::string what = "a job of " + size;
    if (const Sample* sample = jobs_[first].sample) {
      what = fmt::format("{}`{}` ({})", copies.size() > 1 ? fmt::format("{} copies of ", copies.size()) : "",
                         sample->workload.meta.name, size);
    }
    lines_.push_back(fmt::format("{}{} submits {}{}.", is_simultaneous ? "At the same moment " : "",
                                 submitter(first), what, describe_fate(copies, moment)));
    for (const JobId job : copies) line_of_[job] = lines_.size();
  }

  std::string describe_fate(std::span<const JobId> copies, const Rehearsal::Moment& moment) const {
    if (moment.outcome.unsettled) return "";
    std::size_t admitted = 0;
    std::vector<std::string> flavors;
    for (const JobId job : copies) {
      const auto admission = moment.outcome.admitted.find(rehearsal_.spec(job).key());
      if (admission == moment.outcome.admitted.end()) continue;
      ++admitted;
      for (const PodSetAssignment& pod_set : admission->second.pod_sets) {
        for (const auto& [resource, flavor] : pod_set.flavors) {
          if (!std::ranges::contains(flavors, ticked(flavor))) flavors.push_back(ticked(flavor));
        }
      }
    }
    if (admitted == 0) return copies.size() == 1 ? ", which waits" : ", which wait";
    std::string text = admitted < copies.size() ? fmt::format(", of which {} run", admitted) : ", which run";
    if (admitted == 1) text += 's';
    if (!flavors.empty()) text += " on " + join_words(flavors);

    std::vector<std::string> borrowed;
    for (const auto& [where, amount] : moment.borrowed) {
      const std::string& resource = table_.resources[where.second.resource];
      const std::string flavor = ticked(table_.flavors[where.second.flavor].name);
      if (where.first != jobs_[copies.front()].queue || !std::ranges::contains(flavors, flavor)) continue;
      borrowed.push_back(fmt::format("{} {}{}", show_amount(amount, resource), resource,
                                     flavors.size() > 1 ? " of " + flavor : ""));
    }
    return borrowed.empty() ? text : fmt::format("{}, borrowing {}", text, join_words(borrowed));
  }

  void tell_side_effects(const Script::Step& step, const Outcome& outcome) {
    for (const auto& [job, line] : line_of_) {
      const std::string key = rehearsal_.spec(job).key();
      if (outcome.preempted.contains(key))
        lines_.back() += fmt::format(" A job from line {} is preempted.", line);
      if (outcome.admitted.contains(key) && !std::ranges::contains(step.submit, job))
        lines_.back() += fmt::format(" A job from line {} starts.", line);
    }
  }

  const Rehearsal& rehearsal_;
  const Table& table_;
  const Store<JobId, Job>& jobs_;
  bool shows_priorities_ = false;
  std::vector<std::string> lines_;
  std::map<JobId, std::size_t> line_of_;
};

}  // namespace

void show_violation(const Rehearsal& rehearsal, std::string ending, Result& result) {
  result.verdict = Verdict::Violated;
  result.story = Narrator(rehearsal).tell();
  result.story.push_back(std::move(ending));
  for (const Job& job : rehearsal.script().jobs) {
    if (is_set(job.queue) &&
        !std::ranges::contains(result.queues, rehearsal.world().table().name_of(job.queue)))
      result.queues.push_back(rehearsal.world().table().name_of(job.queue));
  }
  if (rehearsal.world().options().traces)
    result.trace = write_trace(rehearsal, fmt::format("{} {}", spell(result.check), result.subject));
}

std::map<JobId, std::size_t> lines_of_jobs(const Rehearsal& rehearsal) {
  Narrator narrator(rehearsal);
  narrator.tell();
  return narrator.line_of();
}

std::vector<Label> lines_behind(const Explanation& explanation) {
  std::vector<Label> labels;
  const auto add = [&](Span span, std::string text) {
    if (span.is_known() && !std::ranges::contains(labels, span, &Label::span))
      labels.push_back({span, std::move(text)});
  };
  for (const FlavorAttempt& attempt : explanation.attempts) {
    if (!attempt.unsuitable.empty()) add(attempt.span, attempt.unsuitable);
    for (const Shortage& shortage : attempt.shortages) {
      add(shortage.quota, fmt::format("{} on `{}`", shortage.resource, attempt.flavor));
      for (const Span rule : shortage.rules) add(rule, "whom it may preempt");
    }
  }
  if (labels.empty()) add(explanation.span, "");
  return labels;
}

}  // namespace kueuec::verifier
