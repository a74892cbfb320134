#include "hipjit/interpose/run.h"

#include <sys/mman.h>
#include <sys/statvfs.h>

#include <random>
#include <set>

#include "hipjit/api/config.h"
#include "hipjit/base/digest.h"
#include "hipjit/base/embedded.h"
#include "hipjit/base/file.h"
#include "hipjit/base/log.h"
#include "hipjit/base/task_queue.h"
#include "hipjit/cache/history.h"
#include "hipjit/compile/job/installation.h"
#include "hipjit/error.h"
#include "hipjit/interpose/server.h"
#include "hipjit/interpose/supervisor.h"

HIPJIT_EMBEDDED(interposer_image)

namespace hipjit::interpose {
namespace {

constexpr std::string_view kTlsTunable = "glibc.rtld.optional_static_tls=";

void say(Config config, const std::string& line) {
  if (config.log != LogLevel::kOff) config.log = LogLevel::kInfo;
  Log(config).write(LogLevel::kInfo, line);
}

// A file that stays, since a process that outlives us loads it too. Empty if there is no place for one.
std::string lasting_interposer() {
  const std::string_view image = embedded_interposer_image();
  // Not in TMPDIR, which is often a job's own and about to be removed.
  for (const char* parent : {"/tmp", "/var/tmp", "/dev/shm"}) {
    struct statvfs system{};
    const bool can_run = statvfs(parent, &system) == 0 && (system.f_flag & ST_NOEXEC) == 0;
    const std::string folder = can_run ? private_folder_in(parent) : "";
    if (folder.empty()) continue;
    std::string path = cat(folder, "/interposer-", Hasher().add(image).finish().hex(), ".so");
    try {
      if (!is_regular_file(path) || read_file(path) != image) replace_file(path, image);
      return path;
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

void append_to_variable(const char* name, const std::string& item) {
  Strings items = split(environment_variable(name), ':');
  items.push_back(item);
  setenv(name, join(items, ":").c_str(), 1);
}

// Puts the interposer into LD_AUDIT. If it is a file in memory, returns its descriptor, which must stay open.
Fd have_interposer_loaded() {
  // An outer `hipjit run` has put its own there already, which will find this one's socket.
  if (!environment_variable(wire::kSocketVariable).empty() && !environment_variable("LD_AUDIT").empty()) return {};
  const std::string path = lasting_interposer();
  Fd in_memory = path.empty() ? memory_file("hipjit-interposer", embedded_interposer_image()) : Fd();
  if (path.empty() && !in_memory) throw_io_error("make a file for", "the interposer");
  append_to_variable("LD_AUDIT", in_memory ? cat(real_path("/proc/self"), "/fd/", in_memory.get()) : path);
  // With an auditor, the loader sizes static thread-local storage before it has seen the program's libraries, such as
  // jemalloc. More would fail threads with small stacks, from which it is taken.
  if (!contains(environment_variable("GLIBC_TUNABLES"), kTlsTunable)) {
    append_to_variable("GLIBC_TUNABLES", cat(kTlsTunable, wire::kStaticTlsBytes));
  }
  return in_memory;
}

// See wire::kStartNotesVariable.
Fd make_start_notes() {
  Fd notes(memfd_create("hipjit-start-notes", MFD_CLOEXEC));
  if (notes) setenv(wire::kStartNotesVariable, cat(real_path("/proc/self"), "/fd/", notes.get()).c_str(), 1);
  return notes;
}

// For the last line. Empty unless a program had more static thread-local storage than it was given, and did not start.
std::string remedy_for_static_tls(const Fd& notes) {
  std::multiset<wire::StartNote> not_started;
  wire::StartNote note = 0;
  for (std::uint64_t at = 0; notes.read_at(at, &note, sizeof note); at += sizeof note) {
    if (note > 0) not_started.insert(note);
    if (const auto found = not_started.find(-note); found != not_started.end()) not_started.erase(found);
  }
  std::uint64_t given = 0;
  for (const std::string& tunable : split(environment_variable("GLIBC_TUNABLES"), ':')) {
    if (tunable.starts_with(kTlsTunable)) given = parse_number(tunable.substr(kTlsTunable.size())).value_or(0);
  }
  const auto needed = static_cast<std::uint64_t>(not_started.empty() ? 0 : *not_started.rbegin());
  if (needed <= given) return {};
  return cat("; a program could not start for want of static thread-local storage, so set GLIBC_TUNABLES=", kTlsTunable,
             needed + wire::kStaticTlsBytes);
}

Fd listen_for_interposers() {
  const std::string name = cat("hipjit-run-", getpid(), "-", std::random_device()());
  const wire::Address address(name);
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), address.get(), address.size) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw_io_error("listen on", name);
  }
  setenv(wire::kSocketVariable, name.c_str(), 1);
  return listener;
}

void answer(std::shared_ptr<Server> server, const Fd& socket) {
  wire::Message question;
  const int asker = wire::peer_of_same_user(socket.get());
  if (asker < 0 || !wire::receive_message(socket.get(), question)) return;
  const wire::Message reply = server->answer(question, asker);
  server.reset();  // so that it is the main thread that closes the cache, before the program's end is reported
  wire::send_message(socket.get(), reply);
}

}  // namespace

int run(const Strings& command, Summary summary) {
  Config config = Config::from_environment();
  config.prefetch &= summary == Summary::kPrinted;  // otherwise the program is one call of hipcc
  History::take_place_of(real_path(program_on_path(command[0])), command);
  const Fd start_notes = make_start_notes();
  const Fd interposer = have_interposer_loaded();
  Fd listener = listen_for_interposers();
  Supervisor supervisor(command, [&](const std::string& failure) { say(config, failure); });
  auto server = std::make_shared<Server>(config);
  // Our threads count against the program's own limit on tasks, so there are few: enough that hits pass the compiles.
  // Nobody waits for them, since a compile for a program that has ended is of no use.
  TaskQueue threads(2 * validate_config(config).jobs + 2);
  const int status = supervisor.wait(listener, [&] {
    const auto socket = std::make_shared<Fd>(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    threads.post([weak = std::weak_ptr(server), socket] {
      if (auto held = weak.lock()) answer(std::move(held), *socket);
    });
  });
  listener = {};
  if (summary == Summary::kPrinted) say(config, server->finish() + remedy_for_static_tls(start_notes));
  server.reset();
  return Supervisor::end_like(status);
}

}  // namespace hipjit::interpose
