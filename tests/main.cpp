#include <gmock/gmock.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Neither the tests nor the programs that they start may touch the user's kernel cache.
  setenv("FUSEGRAD_CACHE_DIR", FUSEGRAD_TEST_CACHE, /*overwrite=*/1);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
