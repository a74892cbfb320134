#include "hipjit/compat/run.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "hipjit/base/embedded.h"
#include "hipjit/base/file.h"
#include "hipjit/base/log.h"
#include "hipjit/compat/hiprtc_server.h"
#include "hipjit/error.h"

HIPJIT_EMBEDDED(interposer_image)

namespace hipjit::compat {
namespace {

// Not those of job control and of faults, which concern this process as much as the program.
sigset_t forwarded_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, own);
  return signals;
}

void say(Config config, const std::string& line) {
  if (config.log != LogLevel::kOff) config.log = LogLevel::kInfo;
  Log(config).write(LogLevel::kInfo, line);
}

// With the signal mask and the ignored signals that this process was given.
pid_t start(const Strings& command, const sigset_t& blocked, const Config& config) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &blocked, &mask);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw_io_error("start", command[0]);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  static_cast<void>(std::signal(SIGCHLD, on_child));
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  say(config, cat("cannot run ", command[0], ": ", error_text(error)));
  _exit(error == ENOENT ? 127 : 126);
}

// Nobody waits for it: a compile for a program that has ended is of no use.
void answer_in_background(const std::shared_ptr<HipRtcServer>& server, Fd connection) {
  std::thread([held = server, socket = std::move(connection)]() mutable {
    wire::Message question;
    const int asker = wire::peer_of_same_user(socket.get());
    if (asker < 0 || !wire::receive_message(socket.get(), question)) return;
    const wire::Message answer = std::exchange(held, nullptr)->answer(question, asker);
    wire::send_message(socket.get(), answer);
  }).detach();
}

// Returns the program's wait status.
int serve_until_it_ends(pid_t program, const sigset_t& signals, const Fd& listener,
                        const std::shared_ptr<HipRtcServer>& server) {
  const Fd arrivals(signalfd(-1, &signals, SFD_CLOEXEC));
  for (int status = 0;;) {
    std::array<pollfd, 2> waited{{{arrivals.get(), POLLIN, 0}, {listener.get(), POLLIN, 0}}};
    if (waitpid(program, &status, WNOHANG) == program) return status;
    if (poll(waited.data(), waited.size(), -1) <= 0) continue;
    if (waited[1].revents != 0)
      answer_in_background(server, Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
    signalfd_siginfo arrived{};
    if (waited[0].revents == 0 || read(arrivals.get(), &arrived, sizeof arrived) != sizeof arrived) continue;
    // What a terminal sends has reached the program by itself, but for the hang-up that only a session's leader gets.
    const bool from_outside = arrived.ssi_code <= 0 && arrived.ssi_pid != static_cast<unsigned>(program) &&
                              arrived.ssi_pid != static_cast<unsigned>(getpid());
    if (from_outside || (arrived.ssi_signo == SIGHUP && getsid(0) == getpid())) {
      kill(program, static_cast<int>(arrived.ssi_signo));
    }
  }
}

int end_like(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  static_cast<void>(std::signal(WTERMSIG(status), SIG_DFL));
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, WTERMSIG(status));
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(raise(WTERMSIG(status)));
  return 128 + WTERMSIG(status);
}

}  // namespace

int run(const Strings& command) {
  const Config config = Config::from_environment();
  const Fd interposer = memory_file("hipjit-interposer", embedded_interposer_image());
  const std::string name = cat("hipjit-run-", getpid(), "-", std::random_device()());
  const wire::Address address(name);
  const Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!interposer || bind(listener.get(), address.get(), address.size) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw_io_error("prepare to serve", command.at(0));
  }
  // An outer `hipjit run` has put its own there already, which will find this socket.
  Strings auditors = split(environment_variable("LD_AUDIT"), ':');
  const bool is_nested = !environment_variable(wire::kSocketVariable).empty() && !auditors.empty();
  if (!is_nested) auditors.push_back(cat(real_path("/proc/self"), "/fd/", interposer.get()));
  setenv("LD_AUDIT", join(auditors, ":").c_str(), 1);
  setenv(wire::kSocketVariable, name.c_str(), 1);

  const sigset_t signals = forwarded_signals();
  auto server = std::make_shared<HipRtcServer>(config);
  const int status = serve_until_it_ends(start(command, signals, config), signals, listener, server);
  say(config, server->summary());
  server.reset();
  return end_like(status);
}

}  // namespace hipjit::compat
