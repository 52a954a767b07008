#include "runtime/kube/credentials.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/files.h"
#include "compiler/base/json.h"
#include "compiler/base/program.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

/// A kubelet replaces a token minutes before it expires.
constexpr std::chrono::seconds file_lifetime = 60s;
constexpr std::chrono::seconds plugin_timeout = 30s;
constexpr std::chrono::seconds plugin_pause = 1s;
/// How long before its credentials expire a plugin is first asked for the next.
constexpr std::chrono::seconds plugin_lead = 5min;
constexpr std::size_t max_plugin_output = 1U << 20U;

}  // namespace

CredentialCache::CredentialCache(const ClusterAccess& access, Post post)
    : access_(&access),
      post_(std::move(post)),
      credentials_(std::make_shared<Credentials>(access.token, access.client_certificate, access.client_key,
                                                 access.authority)),
      files_due_(std::chrono::system_clock::now() + file_lifetime),
      needs_plugin_(access.plugin.has_value()) {}

void CredentialCache::use(User user) {
  const Time now = std::chrono::system_clock::now();
  if (now >= files_due_) read_files();
  if (access_->plugin && !is_plugin_running_ && now >= std::max(plugin_due_, plugin_rests_until_))
    run_plugin();

  if (needs_plugin_ && is_plugin_running_) {
    waiting_.push_back(std::move(user));
  } else if (needs_plugin_ && !failure_.empty()) {
    user(std::unexpected(failure_));
  } else {
    user(credentials_);
  }
}

void CredentialCache::note_status(const Shared& used, int status) {
  if (used != credentials_) return;
  // A rotation shows as a failed handshake, or as our being taken for a stranger.
  if (status == 0 || status == 401 || status == 403) files_due_ = {};
  if (status != 401 || !access_->plugin) return;
  needs_plugin_ = true;
  plugin_due_ = {};
}

void CredentialCache::read_files() {
  files_due_ = std::chrono::system_clock::now() + file_lifetime;
  Credentials read = *credentials_;
  const auto renew = [](std::string& content, const std::string& path, auto reader) {
    // If the file is being replaced just now, the old content is still good.
    if (std::string newer = path.empty() ? "" : reader(path).value_or(""); !newer.empty())
      content = std::move(newer);
  };
  const auto read_pem = [](const std::string& path) { return read_file(path); };
  renew(read.token, access_->token_file, read_token);
  renew(read.certificate, access_->client_certificate_file, read_pem);
  renew(read.key, access_->client_key_file, read_pem);
  renew(read.authority, access_->authority_file, read_pem);
  if (read != *credentials_) credentials_ = std::make_shared<Credentials>(std::move(read));
}

void CredentialCache::run_plugin() {
  is_plugin_running_ = true;
  plugin_thread_ = std::jthread([this] { post_([this, issued = ask(*access_->plugin)] { take(issued); }); });
}

std::expected<CredentialCache::Issued, std::string> CredentialCache::ask(const CredentialPlugin& plugin) {
  const auto output = output_of({plugin.command, plugin.variables, plugin_timeout, max_plugin_output});
  if (!output) {
    const ProgramFailure& failure = output.error();
    const bool has_hint = !failure.has_started && !plugin.install_hint.empty();
    return std::unexpected(has_hint ? failure.predicate + ". " + plugin.install_hint : failure.predicate);
  }

  // No message quotes the output, which holds secrets.
  const Value answer = parse_json(*output).value_or(Value());
  if (answer["kind"].text() != "ExecCredential" || answer["apiVersion"].text() != plugin.api_version)
    return std::unexpected(fmt::format("did not print an ExecCredential of {}", plugin.api_version));
  const Value& status = answer["status"];
  Credentials credentials{std::string(status["token"].text()),
                          std::string(status["clientCertificateData"].text()),
                          std::string(status["clientKeyData"].text())};
  if (credentials.certificate.empty() != credentials.key.empty() ||
      (credentials.token.empty() && credentials.key.empty())) {
    return std::unexpected("gave neither a token nor a certificate with its key");
  }
  if (!std::ranges::all_of(credentials.token, llvm::isPrint))
    return std::unexpected("gave a token that is not one line of text");
  return Issued{std::move(credentials), Instant::parse(status["expirationTimestamp"].text())};
}

void CredentialCache::take(std::expected<Issued, std::string> issued) {
  const Time now = std::chrono::system_clock::now();
  is_plugin_running_ = false;
  plugin_rests_until_ = now + plugin_pause;
  failure_ =
      issued ? ""
             : fmt::format("the credential plugin `{}` {}", access_->plugin->command.front(), issued.error());
  if (issued) {
    issued->credentials.authority = credentials_->authority;
    credentials_ = std::make_shared<Credentials>(std::move(issued->credentials));
    needs_plugin_ = false;
    // The cap keeps a far date within what the clock can count.
    const std::int64_t latest = std::chrono::system_clock::to_time_t(now + 24h * 365);
    expiry_ = std::chrono::system_clock::from_time_t(
        std::clamp<std::int64_t>(issued->expiry.value_or(Instant{latest}).unix_seconds, 0, latest));
  }
  // A plugin may give the same credentials again until they have nearly expired.
  plugin_due_ = needs_plugin_ ? Time() : std::max(expiry_ - plugin_lead, now + (expiry_ - now) / 2);
  for (User& user : std::exchange(waiting_, {})) use(std::move(user));
}

}  // namespace kueuec::kube
