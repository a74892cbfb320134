// Machines that make caching hard. The caller still gets the kernel, and one warning.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hipjit/cache/folder.h"
#include "tests/cache/fixture.h"

namespace hipjit::test {
namespace {

constexpr int kCannotRun = 77;

class Surroundings : public CacheFixture {
 protected:
  void use_default_folder(const std::optional<std::string>& home) {
    config.cache_dir.clear();
    set_variable("XDG_CACHE_HOME", std::nullopt);
    set_variable("HOME", home);
  }
  [[nodiscard]] std::string fallback() const { return path(cat("tmp/hipjit-", geteuid())); }

  // `prepare` runs in a process of its own, and returns false where it lacks the privilege.
  void expect_kernels_and_one_warning(const std::string& warning, const std::function<bool()>& prepare) {
    config.memory_size = Config().memory_size;
    const int status = in_child([&] {
      if (!prepare()) return kCannotRun;
      const Jit jit(config);
      for (const int size : {4, 8}) EXPECT_EQ(size_in(compile(jit, size)), size);
      EXPECT_EQ(compile(jit, 4).origin(), Origin::kMemory);
      EXPECT_THAT(take_log(), ElementsAre(HasSubstr(warning)));
      return 0;
    });
    if (status == kCannotRun) GTEST_SKIP() << "it needs the privilege to make namespaces";
    EXPECT_EQ(status, 0);
  }

  bool mount_over_cache(unsigned long flags, const char* options) {
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("tmpfs", path("cache").c_str(), "tmpfs", flags, options) == 0;
  }
};

TEST_F(Surroundings, WithNoHomeThereIsAPrivateFolderOnThisNode) {
  use_default_folder(std::nullopt);
  expect_kernels_and_one_warning("caching in " + fallback(), [] { return true; });
  struct stat made{};
  ASSERT_EQ(stat(fallback().c_str(), &made), 0);
  EXPECT_EQ(made.st_mode & 0777, 0700);
  EXPECT_THAT(Catalog::cache(config).list(), SizeIs(2));
}

TEST_F(Surroundings, AReadOnlyHome) {
  use_default_folder(path("cache"));
  expect_kernels_and_one_warning("Read-only", [&] { return mount_over_cache(MS_RDONLY, ""); });
}

TEST_F(Surroundings, AReadOnlyCacheFolder) {
  expect_kernels_and_one_warning("Read-only", [&] { return mount_over_cache(MS_RDONLY, ""); });
}

TEST_F(Surroundings, ABoundTooSmallForAnyCache) {
  config.max_size = 1000;
  expect_kernels_and_one_warning("HIPJIT_MAX_SIZE", [] { return true; });
}

TEST_F(Surroundings, AFullDisk) {
  expect_kernels_and_one_warning("not stored", [&] { return mount_over_cache(0, "size=32k"); });
}

TEST_F(Surroundings, AFileSystemWithoutLocks) {
  expect_kernels_and_one_warning("No locks", [] { return forbid_system_call(SYS_fcntl, ENOLCK, F_OFD_SETLK), true; });
}

TEST_F(Surroundings, ALimitOnAddressSpaceBelowTheBoundCostsNothing) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs terabytes of address space";
#endif
  config.max_size = 1ULL << 40U;
  EXPECT_EQ(in_child([&] {
              const rlimit limit{2'000'000'000, 2'000'000'000};
              setrlimit(RLIMIT_AS, &limit);
              compile(Jit(config), 4);
              EXPECT_EQ(compile(Jit(config), 4).origin(), Origin::kDisk);
              EXPECT_THAT(take_log(), IsEmpty());
              return 0;
            }),
            0);
}

TEST_F(Surroundings, NothingIsWrittenOnANetworkFileSystem) {
  use_default_folder(path("nfs"));
  Log log(config);
  EXPECT_EQ(choose_cache_folder(config, FolderUse::kReadAndWrite, log,
                                [&](const std::string& folder) {
                                  return folder.starts_with(path("nfs")) ? MountKind::kNetwork : MountKind::kLocal;
                                })
                .path,
            fallback());
  EXPECT_FALSE(status_of(path("nfs")));
  EXPECT_THAT(take_log(), ElementsAre(HasSubstr("network file system")));
  EXPECT_EQ(mount_kind_of("/proc/no/such/folder"), MountKind::kLocal);
}

TEST_F(Surroundings, ACacheOnAMountThatMaySpanMachinesIsReadButNotWritten) {
  compile(Jit(config), 4);
  Log log(config);
  const CacheFolder chosen = choose_cache_folder(config, FolderUse::kReadAndWrite, log, [&](const std::string& folder) {
    return folder.starts_with(path("cache")) ? MountKind::kMaybeNetwork : MountKind::kLocal;
  });
  EXPECT_EQ(folder_of(chosen.path), fallback());
  EXPECT_EQ(chosen.read_only_path, path("cache"));
  EXPECT_EQ(chosen.shared_path, path("cache"));
  EXPECT_THAT(take_log(), IsEmpty());
}

TEST(Mounts, OnlyAKnownKindOfFuseIsLocal) {
  constexpr const char* kMounts =
      "40 1 0:51 / /home\\040a rw shared:1 - fuse.sshfs me@host: rw\n"
      "41 1 0:52 / / rw - fuse.fuse-overlayfs fuse-overlayfs rw\n"
      "42 1 0:5 / /jfs rw - fuse.juicefs JuiceFS:a rw\n"
      "43 1 0:53 / /view rw - fuse /var/data rw\n";
  for (const char* device : {"0:52", "0:53"}) EXPECT_EQ(fuse_mount_kind(device, kMounts), MountKind::kLocal);
  for (const char* device : {"0:51", "0:5", "0:99"})
    EXPECT_EQ(fuse_mount_kind(device, kMounts), MountKind::kMaybeNetwork);
}

TEST_F(Surroundings, RootLeavesAUsersCacheItsOwnerAndMode) {
  compile(Jit(config), 4);
  if (chown(data().c_str(), 61008, 61008) != 0) GTEST_SKIP() << "it needs the privilege to give a file away";
  chmod(data().c_str(), 0660);
  for (const auto replace_data : {maintenance::repair, maintenance::clear}) {
    replace_data(Jit(config));
    struct stat after{};
    ASSERT_EQ(stat(data().c_str(), &after), 0);
    EXPECT_THAT((std::array{after.st_uid, after.st_gid, after.st_mode & 0777}), ElementsAre(61008, 61008, 0660));
  }
}

TEST_F(Surroundings, AFallbackFolderThatSomebodyPlantedIsNeverUsed) {
  use_default_folder(std::nullopt);
  Log log(config);
  const auto choose = [&] {
    const auto only_the_fallback_is_local = [&](const std::string& folder) {
      return folder == folder_of(fallback()) ? MountKind::kLocal : MountKind::kNetwork;
    };
    return choose_cache_folder(config, FolderUse::kReadAndWrite, log, only_the_fallback_is_local).path;
  };
  make_folders(path("theirs"), 0700);
  ASSERT_EQ(symlink(path("theirs").c_str(), fallback().c_str()), 0);
  EXPECT_EQ(choose(), "");
  unlink(fallback().c_str());
  mkdir(fallback().c_str(), 0700);
  EXPECT_EQ(choose(), fallback());
  chmod(fallback().c_str(), 0777);
  EXPECT_EQ(choose(), "");
  chmod(fallback().c_str(), 0700);
  if (chown(fallback().c_str(), geteuid() + 1, 0) == 0) {
    EXPECT_EQ(choose(), "");
  }
}

TEST_F(Surroundings, TwoContainersWithEqualProcessIdsShareTheFolder) {
  const auto container = [&](int first) {
    return start_child([&] {
      if (unshare(CLONE_NEWPID) != 0) return kCannotRun;
      return in_child([&] {
        EXPECT_EQ(getpid(), 1);
        const Jit jit(config);
        EXPECT_EQ(size_in(compile(jit, 4)), 4);
        for (int i = first; i < 100; i += 2) EXPECT_TRUE(made_up::store(jit, i) && has(jit, i));
        return static_cast<int>(jit.counters().compiles);
      });
    });
  };
  const int first = container(0);
  const int compiles = wait_for(container(1)) + wait_for(first);
  if (compiles == 2 * kCannotRun) GTEST_SKIP() << "it needs the privilege to make namespaces";
  EXPECT_EQ(compiles, 1);
  EXPECT_EQ(count_hits(Jit(config), 0, 100), 100);
}

}  // namespace
}  // namespace hipjit::test
