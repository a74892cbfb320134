// Choices and linked programs reach other machines through the server.
#include "tests/support/tuning.h"

#include "hipjit/admin/inspection.h"
#include "hipjit/admin/maintenance.h"
#include "tests/remote/fixture.h"

namespace hipjit::test {
namespace {

TEST_F(Fleet, TunesOnOneMachineForAll) {
  TunedApplication app;
  EXPECT_TRUE(app.tunes(new_machine()));
  Config second = new_machine();
  second.tune = TuneMode::kOff;
  second.no_compile = true;
  EXPECT_EQ(app.run(second), 2);
  EXPECT_FALSE(app.tunes(new_machine()));

  Config again = new_machine();
  again.tune = TuneMode::kAgain;
  app.winner = 1;
  app.run(again);
  app.winner = 2;
  EXPECT_EQ(app.run(new_machine()), 1);
}

TEST_F(Fleet, KeepsTheNewerChoiceWhenAnOldRecordIsWarmed) {
  TunedApplication app;
  Config recording = new_machine();
  recording.record = path("record");
  EXPECT_EQ(app.run(recording), 2);
  Config again = new_machine();
  again.tune = TuneMode::kAgain;
  app.winner = 1;
  app.run(again);
  EXPECT_THAT(Jit(new_machine()).warm(path("record/manifest.json")).failures, IsEmpty());
  EXPECT_FALSE(app.tunes(new_machine()));
  EXPECT_EQ(app.run(new_machine()), 1);
}

TEST_F(Fleet, ForgetsAChoiceThatOneMachineRemoves) {
  TunedApplication app;
  const Config first = new_machine();
  EXPECT_EQ(app.run(first), 2);
  EXPECT_EQ(maintenance::remove(Jit(first), {inspection::choices(Jit(first), "").at(0)->key.hex()}), "");
  app.winner = 1;
  EXPECT_EQ(app.run(new_machine()), 1);
  EXPECT_FALSE(app.tunes(first));
}

TEST_F(Fleet, LinksOnOneMachineForAll) {
  if (!can_give_bitcode()) GTEST_SKIP() << "this hipRTC has no hiprtcGetBitcode";
  const auto origin_on_new_machine = [&] {
    const Jit jit(new_machine());
    const Program op = jit.program(Source::text("__device__ void f() {}"));
    return jit.program(Source::text("__device__ void f(); __global__ void k() { f(); }"))
        .link({op})
        .compile(target)
        .origin();
  };
  EXPECT_EQ(origin_on_new_machine(), Origin::kCompiled);
  EXPECT_EQ(origin_on_new_machine(), Origin::kRemote);
}

}  // namespace
}  // namespace hipjit::test
