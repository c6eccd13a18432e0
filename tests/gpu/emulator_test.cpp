// The emulator stands in for a card, so it must notice what would hang one or spoil its results.
#include "tests/gpu/emulator.h"

#include <gmock/gmock.h>

#include "tests/fails_with.h"

namespace fg::testing {
namespace {

/// Runs two blocks of a kernel in LLVM's text. It has a word of each memory for each thread.
void run_kernel(const std::string& body, bool overlaps = false) {
  const std::string text = R"(
    @fg_shared = external addrspace(3) global [0 x i8]
    define void @kernel(ptr addrspace(1) %global) {
      %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %in_first_warp = icmp ult i32 %thread, 32
      %is_odd = trunc i32 %thread to i1
      %other = xor i32 %thread, 1
      %mine = getelementptr i32, ptr addrspace(3) @fg_shared, i32 %thread
      %theirs = getelementptr i32, ptr addrspace(3) @fg_shared, i32 %other
    )" + body + "\nret void }";
  Emulator gpu(1);
  const runtime::GpuMemory memory = gpu.allocate(1024);
  const runtime::Launch launch{gpu.load({"kernel", text, 256, 1024, overlaps}), 2, {memory.get()}};
  gpu.record({&launch, 1})();
}

std::string branches(const std::string& condition, const std::string& yes, const std::string& no) {
  return "br i1 " + condition + ", label %yes, label %no\nyes:\n" + yes + "br label %end\nno:\n" +
         no + "br label %end\nend:\n";
}

void expect_fault(const std::string& body, const char* words, bool overlaps = false) {
  EXPECT_THAT([&] { run_kernel(body, overlaps); }, fails_with(words)) << body;
}

const std::string meet = "call void @llvm.nvvm.barrier0()\n";
const std::string store_mine = "store i32 0, ptr addrspace(3) %mine\n";
const std::string load_theirs = "load i32, ptr addrspace(3) %theirs\n";

TEST(Emulator, FindsThreadsThatDoNotMeet) {
  const std::string shuffle =
      "call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)\n";
  expect_fault(branches("%in_first_warp", meet, ""), "one barrier");
  expect_fault(branches("%in_first_warp", meet + store_mine, store_mine + meet), "one barrier");
  expect_fault(branches("%is_odd", meet + store_mine, store_mine + meet), "different places");
  expect_fault(branches("%is_odd", shuffle, ""), "different places");
  EXPECT_NO_THROW(run_kernel(branches("%in_first_warp", shuffle, "") + meet));
}

TEST(Emulator, FindsRaces) {
  expect_fault("store i32 0, ptr addrspace(1) %global", "two blocks race");
  expect_fault(store_mine + load_theirs, "race");
  expect_fault(store_mine + meet + load_theirs + store_mine, "race");
  expect_fault("store i32 0, ptr addrspace(3) @fg_shared", "race");
  EXPECT_NO_THROW(run_kernel(store_mine + meet + load_theirs + meet + store_mine));
}

TEST(Emulator, FindsBadAccesses) {
  const auto load_at = [](int byte) {
    return "%at = getelementptr i8, ptr addrspace(1) %global, i32 " + std::to_string(byte) +
           "\nload <4 x i32>, ptr addrspace(1) %at";
  };
  expect_fault(load_at(1024), "outside every allocation");
  expect_fault(load_at(8), "not aligned");
  expect_fault(load_at(0), "does not wait", /*overlaps=*/true);
  expect_fault(
      "load i32, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @fg_shared, i32 1024)",
      "outside the block's");
  EXPECT_NO_THROW(run_kernel(load_at(1008)));
}

}  // namespace
}  // namespace fg::testing
