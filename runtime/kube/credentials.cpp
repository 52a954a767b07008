#include "runtime/kube/credentials.h"

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "compiler/base/program.h"
#include "compiler/base/time.h"

namespace kueuec::kube {
namespace {

using namespace std::chrono_literals;

/// A kubelet replaces a token minutes before it expires.
constexpr std::chrono::seconds token_file_lifetime = 60s;
constexpr std::chrono::seconds plugin_timeout = 30s;
constexpr std::chrono::seconds plugin_pause = 1s;
constexpr std::size_t max_plugin_output = 1U << 20U;

std::expected<std::string, std::string> run_plugin(const CredentialPlugin& plugin) {
  return output_of({plugin.command, plugin.variables, plugin_timeout, max_plugin_output})
      .transform_error([&](const ProgramFailure& failure) {
        const bool has_hint = !failure.has_started && !plugin.install_hint.empty();
        return has_hint ? failure.predicate + ". " + plugin.install_hint : failure.predicate;
      });
}

struct Issued {
  Credentials credentials;
  std::optional<Instant> expiry;
};

std::expected<Issued, std::string> read_answer(const std::string& output, std::string_view api_version) {
  // No message quotes the output, which holds secrets.
  const Value answer = parse_json(output).value_or(Value());
  if (answer["kind"].text() != "ExecCredential" || answer["apiVersion"].text() != api_version)
    return std::unexpected(fmt::format("did not print an ExecCredential of {}", api_version));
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

}  // namespace

CredentialCache::CredentialCache(const ClusterAccess& access)
    : token_file_(access.token_file),
      plugin_(access.plugin),
      credentials_(
          std::make_shared<Credentials>(access.token, access.client_certificate, access.client_key)) {}

std::expected<std::shared_ptr<Credentials>, std::string> CredentialCache::current() {
  if (const Time now = std::chrono::system_clock::now(); now >= expiry_) renew(now);
  if (!failure_.empty()) return std::unexpected(failure_);
  return credentials_;
}

void CredentialCache::renew(Time now) {
  if (!plugin_) {
    expiry_ = now + token_file_lifetime;
    // If the file is being replaced just now, the old token is still good.
    std::string token = token_file_.empty() ? "" : read_token(token_file_).value_or("");
    if (!token.empty())
      credentials_ =
          std::make_shared<Credentials>(std::move(token), credentials_->certificate, credentials_->key);
    return;
  }
  auto issued = run_plugin(*plugin_).and_then(std::bind_back(read_answer, plugin_->api_version));
  expiry_ = earliest_renewal_ = std::chrono::system_clock::now() + plugin_pause;
  failure_ =
      issued ? "" : fmt::format("the credential plugin `{}` {}", plugin_->command.front(), issued.error());
  if (!issued) return;
  credentials_ = std::make_shared<Credentials>(std::move(issued->credentials));
  // The cap keeps a far date within what the clock can count.
  const std::int64_t latest = std::chrono::system_clock::to_time_t(now + 24h * 365);
  const std::int64_t stated =
      std::clamp<std::int64_t>(issued->expiry.value_or(Instant{latest}).unix_seconds, 0, latest);
  expiry_ = std::max(expiry_, std::chrono::system_clock::from_time_t(stated));
}

}  // namespace kueuec::kube
