// The kernel IR's parser and verifier on bad input. Good input is in tests/golden and tests/passes.
#include "ir/kernel_text.h"
#include "tests/fails_with.h"

namespace fg::testing {
namespace {

struct BadKernel {
  std::string text, message;
};

void expect_refusals(const std::string& before, const std::vector<BadKernel>& cases,
                     const std::string& after = "") {
  for (const BadKernel& bad : cases) {
    const std::string text = fmt::format("{}{}{}", before, bad.text, after);
    EXPECT_THAT([&] { ir::parse_module(text); }, fails_with(bad.message)) << bad.text;
  }
}

const std::string kernel_start = R"(threads 2
@x = input "x" f32[8]
@ids = input "ids" i32[8]
@y = output "y" f32[8]
@grid = temporary f32[4, 8]
@flags = temporary bool[1]
@spans = temporary i64[3]
kernel {
)";

TEST(KernelText, RefusesBadBuffers) {
  expect_refusals("threads 1\n",
                  {{"@a = register f32[2]", "line 2: expected a memory space"},
                   {"@a = scratch f32[2] @a = scratch f32[2]", "@a is defined twice"},
                   {"@a = scratch f32[2, 2] strides [1]", "one stride for each dimension"},
                   {"@a = scratch f32[2] strides [0]", "a stride is out of range"},
                   {"@a = scratch f32[2] at -64", "-64 is not between 0 and"},
                   {"kernel { nest (i < 2) {", "expected"}});
  expect_refusals("", {{"threads 0", "a step needs a thread"}});
}

TEST(KernelText, RefusesBadValues) {
  expect_refusals(kernel_start + "nest (i < 8) { %x = load @x[i] %id = load @ids[i] : i32\n",
                  {{"%a = load @z[i]", "line 10: there is no buffer @z"},
                   {"%a = load @x[j]", "there is no variable j"},
                   {"%a = exp %b", "there is no value %b"},
                   {"%a = cube %x", "there is no op cube"},
                   {"%a = exp %x : f16", "there is no element type f16"},
                   {"%x = exp %x", "%x is defined twice"},
                   {"%a = add %x", "kernel 0: add"},
                   {"%a = add %x, %id", "kernel 0: add"},
                   {"%a = lt %x, %x", "a value has the wrong type"},
                   {"%a = load @ids[i]", "another type than its buffer"},
                   {"%a = position [i]", "a position is i32 or i64"},
                   {"%a = reshape %x", "an op has no place in a nest"},
                   {"%a = load @x[%x]", "an id is i32"},
                   {"%a = load @x[i + 1]", "an index leaves its buffer"},
                   {"%a = load @grid[i, 0]", "an index leaves its buffer"},
                   {"%a = load @grid[i]", "one position for each dimension"},
                   {"store @x[i], %x", "an input is written"},
                   {"store @y[i], %id", "another type than its buffer"},
                   {"accumulate mul @y[i], %x", "only add and max accumulate"}},
                  "} }");
}

TEST(KernelText, RefusesBadReductions) {
  expect_refusals(kernel_start + "nest (i < 8 reduced) { %x = load @x[i] ",
                  {{"%s = reduce_sum %x %a = sub %x, %s", "used before it is complete"},
                   {"%s = reduce_sum %x %t = reduce_max %s", "a reduction takes in another"},
                   {"%s = contract %x", "the wrong number of operands"},
                   {"%e = exp %x %s = contract %e, %x", "does more than load its factors"},
                   {"%s = contract %x, %x %t = reduce_sum %x", "does more than load its factors"}},
                  "} }");
}

TEST(KernelText, RefusesBadLoops) {
  std::string deep;
  for (int i = 0; i < 10'000; ++i) deep += "for () {";
  expect_refusals(
      kernel_start,
      {{"for (t < 8 by 0) {}", "a tile is empty"},
       {"for (t < 8 by 4 if @flags) {}", "a bool for each tile"},
       {"nest (i < 0) {}", "an extent is empty"},
       {"nest (i < 4 of t) {}", "there is no loop axis t"},
       {"for (t < 8 by 4) { nest (i < 2 of t) {} }", "shorter than its loop's tile"},
       {"for (t < 8 by 3) { nest (i < 3) { %x = load @x[t + i] } }", "leaves its buffer"},
       {"for (t < 8 by 1) blocked 3 {}", "more threads than its step"},
       {"for (t < 8 by 4) blocked 2 { for (u < 4 by 1) cyclic 2 {} }", "inside another"},
       {"nest (i < 8 ordered lanes) {}", "an ordered axis is in the lanes"},
       {"spans @spans from @flags over 17", "a flag for each block"},
       {"nest (i < 8 in @grid) {}", "spans are i64"},
       {deep, "nested more than 32 deep"}},
      "}");
}

}  // namespace
}  // namespace fg::testing
