#include "runtime/kube/stop_signals.h"

#include <system_error>

#include <sys/signalfd.h>
#include <unistd.h>

namespace kueuec::kube {

StopSignals::StopSignals(EventLoop& loop) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  descriptor_ = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "signalfd");
  pthread_sigmask(SIG_BLOCK, &signals, &previous_mask_);
  loop.when_readable(descriptor_, [this] { take(); });
}

StopSignals::~StopSignals() {
  take();
  close(descriptor_);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void StopSignals::take() {
  signalfd_siginfo signal{};
  while (read(descriptor_, &signal, sizeof signal) > 0) have_arrived_ = true;
}

}  // namespace kueuec::kube
