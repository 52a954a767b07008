#include "runtime/controller/log.h"

#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "compiler/base/text.h"

namespace kueuec::controller::log {

void write(Level level, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("kueuec", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger.log(level == Level::Note ? spdlog::level::info : spdlog::level::warn, printable(message));
}

}  // namespace kueuec::controller::log
