#include "runtime/log/log.h"

#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "compiler/base/json.h"
#include "compiler/base/text.h"

namespace kueuec::log {
namespace {

struct Log {
  Log() { set(Format::Text); }

  void set(Format chosen) {
    format = chosen;
    logger.set_pattern(format == Format::Json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                              : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                       spdlog::pattern_time_type::utc);
  }

  spdlog::logger logger{"kueuec", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  Format format = Format::Text;
};

Log& the_log() {
  static Log log;
  return log;
}

std::string as_text(About about, std::string_view message) {
  return printable(about.key.empty() ? message : fmt::format("{} {}: {}", about.kind, about.key, message));
}

std::string as_members(About about, std::string_view message) {
  std::string members;
  for (const auto& [name, text] :
       {std::pair("kind", about.kind), {"object", about.key}, {"message", message}}) {
    if (text.empty()) continue;
    members += fmt::format("{}\"{}\":", members.empty() ? "" : ",", name);
    append_json_string(text, members);
  }
  return members;
}

}  // namespace

void set_format(Format format) { the_log().set(format); }

void write(Level level, About about, std::string_view message) {
  Log& log = the_log();
  log.logger.log(level == Level::Note ? spdlog::level::info : spdlog::level::warn,
                 log.format == Format::Json ? as_members(about, message) : as_text(about, message));
}

}  // namespace kueuec::log
