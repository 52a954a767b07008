// Loads a compiled table from standard input, and admits three workloads with it.

#include <iostream>
#include <iterator>

#include <kueuec/engine.h>

int main() {
  using namespace kueuec::embed;
  Result<Engine> engine = Engine::load(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  if (!engine) {
    std::cerr << engine.error() << '\n';
    return 1;
  }
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto settle = [&] {
    while (!engine->is_at_rest()) {
      for (const Admission& admission : engine->cycle(now).admitted)
        std::cout << admission.workload << " runs on " << admission.pod_sets[0].flavors.at("cpu") << '\n';
    }
  };

  const PodSet pods{.count = 3, .requests = {{"cpu", "2"}}};
  for (const char* name : {"first", "second", "third"})
    engine->submit({.name = name, .local_queue = "batch", .created = now, .pod_sets = {pods}}).value();
  settle();
  std::cout << "default/third waits: " << engine->explain("default/third").value() << '\n';

  engine->remove("default/first").value();
  settle();
}
