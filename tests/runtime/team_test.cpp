#include "runtime/team.h"

#include <gmock/gmock.h>

#include <chrono>
#include <limits>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

namespace fg::runtime {
namespace {

using ::testing::Each;

bool keeps_denormals() {
  const volatile float smallest_normal = std::numeric_limits<float>::min();
  const volatile float half = smallest_normal / 2;
  return half * 2 == smallest_normal;
}

class TeamOf : public ::testing::TestWithParam<int> {};

TEST_P(TeamOf, RunsEachIndexOnItsOwnThreadWithTheCallerFirst) {
  Team team(GetParam());
  std::vector<std::thread::id> ids(team.size());
  team.run([&](int thread) { ids[thread] = std::this_thread::get_id(); });
  EXPECT_EQ(ids[0], std::this_thread::get_id());
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), GetParam());
}

TEST_P(TeamOf, SeesEveryWriteAfterABarrier) {
  Team team(GetParam());
  std::vector<int> values(team.size()), wrong_sums(team.size());
  for (int run = 0; run < 10; ++run) {
    team.run([&](int thread) {
      for (int round = 1; round <= 50; ++round) {
        values[thread] = round;
        team.barrier();
        if (std::reduce(values.begin(), values.end()) != round * team.size()) ++wrong_sums[thread];
        team.barrier();
      }
    });
  }
  EXPECT_THAT(wrong_sums, Each(0));
}

TEST_P(TeamOf, WakesThreadsThatFellAsleep) {
  Team team(GetParam());
  std::vector<int> runs(team.size());
  for (int run = 0; run < 3; ++run) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    team.run([&](int thread) {
      if (thread == team.size() - 1) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      team.barrier();
      ++runs[thread];
    });
  }
  EXPECT_THAT(runs, Each(3));
}

TEST_P(TeamOf, FlushesDenormalsOnlyDuringARun) {
  Team team(GetParam());
  std::vector<int> kept(team.size(), -1);
  team.run([&](int thread) { kept[thread] = keeps_denormals(); });
  EXPECT_THAT(kept, Each(0));
  EXPECT_TRUE(keeps_denormals());
}

INSTANTIATE_TEST_SUITE_P(Threads, TeamOf, ::testing::Values(1, 2, 5, 64));

}  // namespace
}  // namespace fg::runtime
