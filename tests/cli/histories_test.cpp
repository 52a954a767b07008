// What `--trace` reads besides dumps and CSV.

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

class Histories : public Folder {
 public:
  Histories() {
    write("policy.kq", R"(
      priority high = 9
      flavor a100 { labels = { gpu: "a100" } }
      flavor h100 { labels = { gpu: "h100" } }
      for name in ["team-a", "b", "batch"] {
        queue "${name}" {
          namespaces = ["${name}-jobs"]
          quota a100 { cpu = 64; memory = 1Ti; "nvidia.com/gpu" = 8 }
          quota h100 { cpu = 64; memory = 1Ti; "nvidia.com/gpu" = 8 }
        }
      })");
  }

  Finished simulate(std::string_view history, std::string_view name = "history") const {
    write(name, history);
    return run(fmt::format("kueuec simulate policy.kq --trace {} --format json", name));
  }

  /// Without the notes, in which the readers differ.
  Value figures_of(std::string_view history, std::string_view name = "history") const {
    const Finished finished = simulate(history, name);
    INFO(history << finished.messages);
    REQUIRE(finished.status == 0);
    Value figures = parse_json(finished.output).value();
    return Value::object(
        {{"jobs", figures["jobs"]}, {"seconds", figures["seconds"]}, {"result", figures["result"]}});
  }

  Value figures_of_csv(std::string_view rows) const {
    return figures_of(
        fmt::format("submitted,duration,queue,priority,pods,cpu,memory,nvidia.com/gpu\n{}", rows),
        "same.csv");
  }

  /// "QUEUE FLAVOR" for wherever some GPU was used.
  std::vector<std::string> places_of(std::string_view history) const {
    std::vector<std::string> places;
    const Value figures = figures_of(history);
    for (const Value& queue : figures["result"]["queues"].items()) {
      for (const Value& usage : queue["usage"].items()) {
        if (usage["resource"] == "nvidia.com/gpu" && std::stod(std::string(usage["meanUsed"].text())) > 0)
          places.push_back(fmt::format("{} {}", queue["name"].text(), usage["flavor"].text()));
      }
    }
    return places;
  }
};

std::string replaced(llvm::StringRef text, llvm::StringRef from, llvm::StringRef to) {
  return llvm::join(llvm::split(text, from), to);
}

constexpr std::string_view sacct =
    R"(JobID|JobName|Account|Partition|QOS|State|Submit|Eligible|Start|End|Elapsed|ReqTRES|AllocTRES
1|train|Team_A|gpu|high|COMPLETED|2026-03-01T09:00:00|2026-03-01T09:00:00|2026-03-01T09:05:00|2026-03-02T11:05:00|1-02:00:00|cpu=2,node=2|billing=16,cpu=16,gres/gpu:a100=4,gres/gpu=4,mem=1.50G,node=2
1.batch|batch|team_a|||COMPLETED|2026-03-01T09:05:00|2026-03-01T09:05:00|2026-03-01T09:05:00|2026-03-02T11:05:00|1-02:00:00||cpu=8,mem=768M,node=1
2_1|a "name|with bars|b|gpu|normal|CANCELLED by 1000|2026-03-01T09:10:00|2026-03-01T09:40:00|2026-03-01T09:40:00|2026-03-01T09:50:00|00:10:00|cpu=1,node=1|cpu=1,gres/gpu:a100=1,mem=4000M,node=1
2_[2-9%2]|sweep|b|gpu,batch|normal|PENDING|2026-03-01T09:10:00|Unknown|Unknown|Unknown|00:00:00|cpu=1,node=1|
3|withdrawn|b|gpu|normal|CANCELLED by 1000|2026-03-01T09:20:00|2026-03-01T09:20:00|None|2026-03-01T09:21:00|00:00:00|cpu=1,node=1|
4|serve|b|gpu|normal|RUNNING|2026-03-02T10:00:00|2026-03-02T10:00:00|2026-03-02T10:05:00|Unknown|01:00:00|cpu=4,node=1|cpu=4,license/matlab=1,node=1
)";

TEST_CASE_METHOD(Histories, "sacct's jobs are those of the same history in CSV") {
  const Value wanted = figures_of_csv(
      "2026-03-01T09:00:00,26h,team-a,9,2,8,768Mi,2\n2026-03-01T09:40:00,10m,b,0,1,1,4000Mi,1\n"
      "2026-03-02T10:00:00,1h,b,0,1,4,,\n");
  CHECK(figures_of(sacct) == wanted);
  CHECK_THAT(simulate(sacct).output, ContainsSubstring("2 jobs never ran") &&
                                         ContainsSubstring("1 job had not ended") &&
                                         ContainsSubstring("`license/matlab`"));
  // With `--parsable`, from Windows, below its command, exported twice, and with only times to go by.
  CHECK(figures_of(replaced(sacct, "\n", "|\n")) == wanted);
  CHECK(figures_of(replaced(sacct, "\n", "\r\n"), "history.csv") == wanted);
  CHECK(figures_of(fmt::format("$ sacct -P -o JobID,Submit\n\n{}", sacct)) == wanted);
  CHECK(figures_of(fmt::format("{0}{0}", sacct)) == wanted);
  CHECK(figures_of(replaced(sacct, "|Elapsed|", "|CPUTime|")) == wanted);
}

TEST_CASE_METHOD(Histories, "sacct's older columns say the same as its lists") {
  const Value wanted = figures_of_csv("1772355600,90,b,0,2,4,8Gi,\n");
  for (const std::string_view memory : {"16G", "2Gc", "8192Mn", "16384"})
    CHECK(figures_of(fmt::format(
              "JobIDRaw|Account|Submit|ElapsedRaw|NNodes|NCPUS|ReqMem\n7|b|1772355600|90|2|8|{}\n",
              memory)) == wanted);
  CHECK(figures_of("JobID;Account;Submit;Elapsed;ReqTRES\n7;b;2026-03-01 09:00;01:30;cpu=8,mem=16G,node=2\n",
                   "saved.csv") == wanted);
}

TEST_CASE_METHOD(Histories, "a job from sacct whose length is missing gets the median") {
  CHECK(
      figures_of("JobID|Account|Submit|Start|Elapsed|NCPUS\n1|b|0|0|INVALID|1\n\"2\"|\"b\"|900|900|60|1\n") ==
      figures_of_csv("0,60,b,0,1,1,,\n900,60,b,0,1,1,,\n"));
}

TEST_CASE_METHOD(Histories, "a CSV history is not taken for sacct's because of its title or its columns") {
  CHECK(figures_of("Account state\nsubmitted,duration,queue,cpu,JobID,State\n0,60,b,1,7,done\n", "a.csv") ==
        figures_of_csv("0,60,b,0,1,1,,\n"));
}

TEST_CASE_METHOD(Histories, "a Slurm job is one Workload, however many rows it has") {
  const auto figures = [&](std::string_view rows) {
    return figures_of(fmt::format("JobID|Account|State|Submit|ElapsedRaw|AllocTRES\n{}", rows));
  };
  const Value one = figures_of_csv("100,60,b,0,1,6,,3\n");
  CHECK(figures("5+0|b|COMPLETED|100|60|cpu=2,node=1\n5+0.0|b|COMPLETED|100|60|cpu=2\n5+1|b|COMPLETED|100|60|"
                "cpu=4,gres/gpu=3\n") == one);
  CHECK(figures("5|b|COMPLETED|100|60|cpu=6,gres/gpu=3,node=2\n") == one);
  CHECK(figures("5|b|REQUEUED|100|9|cpu=6,gres/gpu=3\n5|b|TIMEOUT|200|60|cpu=6,gres/gpu=3\n") == one);
  CHECK(figures("5|b|RUNNING|100|9|cpu=6,gres/gpu=3\n5|b|FAILED|100|60|cpu=6,gres/gpu=3\n") == one);
  CHECK(figures("5|b|FAILED|100|60|cpu=6,gres/gpu=3\n5|b|RUNNING|100|9|cpu=6,gres/gpu=3\n") == one);
  // An id that has come round again.
  CHECK(figures("5|b|COMPLETED|100|60|cpu=1\n5|b|COMPLETED|900|60|cpu=1\n")["jobs"] == 2);
}

TEST_CASE_METHOD(Histories, "an account finds its queue, and a type of GPU its flavor") {
  const auto place = [&](std::string_view account, std::string_view partition, std::string_view type = "") {
    return llvm::join(
        places_of(fmt::format(
            "JobID|Account|Partition|Submit|ElapsedRaw|ReqTRES\n1|{}|{}|0|600|cpu=1,gres/gpu{}=1\n", account,
            partition, type)),
        ",");
  };
  write("policy.kq",
        contents_of(path() / "policy.kq") +
            "\nlocal-queue \"b-jobs/debug\" in b\nextend queue batch { local-queues = [\"long\"] }\n");
  CHECK(place("b", "batch") == "b a100");
  CHECK(place("b_jobs", "batch") == "b a100");
  CHECK(place("batch-jobs", "long") == "batch a100");
  CHECK(place("stranger", "batch") == "batch a100");
  CHECK(place("", "batch") == "batch a100");
  CHECK(place("b", "gpu", ":H100") == "b h100");
  CHECK(place("b", "h100") == "b h100");
  CHECK(place("stranger", "gpu").empty());
}

TEST_CASE_METHOD(Histories, "output of sacct that cannot be used gets the command that can") {
  const std::map<std::string_view, std::string_view> refusals = {
      {"JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|gpu|b|2|COMPLETED|0:0\n",
       "lacks `Submit` and `ElapsedRaw`"},
      {"JobID           JobName  Partition\n------------ ---------- ----------\n1  a  gpu\n",
       "without `--parsable2`"},
      {"1|b|2026-03-01T09:00:00|60|cpu=1\n", "no row names its columns"}};
  for (const auto& [history, cause] : refusals) {
    const Finished refused = simulate(history);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.messages,
               ContainsSubstring(std::string(cause)) && ContainsSubstring("`sacct --allusers"));
  }
  for (const std::string_view row :
       {"1|b|Ystday 09:00|60|cpu=1", "1|b|0|soon|cpu=1", "1|b|0|5.400|cpu=1", "1.0|b|0|60|cpu=1",
        "1|b|0|60|cpu=many", "1|b|0|60|cpu=1,mem=", "1|b|0|60|node=9999999999", "1|b|0|60",
        "1|b|0|60|cpu=1|more", "1||0|60|cpu=1", "|b|0|60|cpu=1"}) {
    const Finished refused = simulate(fmt::format("JobID|Account|Submit|Elapsed|AllocTRES\n{}\n", row));
    INFO(row);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.messages, ContainsSubstring("history:2:"));
  }
}

TEST_CASE_METHOD(Histories, "a recording can be read while it grows, and joined with others") {
  const auto line = [](std::string_view uid, std::string_view end) {
    return fmt::format(
        R"({{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload","metadata":{{"name":"w","uid":"{}","creationTimestamp":"2026-03-01T09:00:00Z"}},)"
        R"("spec":{{"queueName":"b","podSets":[{{"template":{{"spec":{{"containers":[{{"resources":{{"requests":{{"cpu":"1"}}}}}}]}}}}}}]}},)"
        R"("status":{{"admission":{{"clusterQueue":"b"}},"conditions":[{{"type":"{}","status":"True","lastTransitionTime":"2026-03-01T09:30:00Z"}}]}}}})"
        "\n",
        uid, end);
  };
  const std::string first = line("1", "Finished");
  const std::string second = line("2", "Finished");
  const Value wanted = figures_of(first + second);
  CHECK(wanted["jobs"] == 2);
  CHECK(figures_of(first + line("2", "Admitted") + second + first) == wanted);
  CHECK(figures_of(first + second + first.substr(0, 150)) == wanted);
  CHECK_THAT(simulate(first + "{").messages, ContainsSubstring("the last line is cut short"));
  CHECK(simulate(first + first.substr(0, 150) + '\n' + second).status == 2);
}

}  // namespace
}  // namespace kueuec::testing
