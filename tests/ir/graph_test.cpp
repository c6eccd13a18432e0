#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/interpreter.h"
#include "ir/lexer.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "tests/fails_with.h"

namespace fg::ir {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using testing::fails_with;

/// Interprets a graph whose inputs count 1, 2, 3, ...
Interpretation interpret_text(const std::string& text) {
  return interpret(parse_graph(text), [](const Node& leaf) {
    Value value;
    for (int i = 1; i <= leaf.type.elements(); ++i) value.push_back(scalar_of(leaf.type.dtype, i));
    return value;
  });
}

/// The value of %y, where %x is [[1, 2, 3], [4, 5, 6]] and %ids is [1, 1].
std::vector<double> y_of(const std::string& statements) {
  const std::string leaves = R"(%x = input "x" : f32[2, 3] %ids = constant 1 : i32[2] )";
  const Interpretation result = interpret_text(leaves + statements + R"( output "y" = %y)");
  std::vector<double> numbers;
  for (const Scalar& x : result.outputs.at(0)) numbers.push_back(x.real + x.integer);
  return numbers;
}

int64_t on_integers(Op op, DType dtype, int64_t a, int64_t b) {
  return evaluate(op, dtype, dtype, std::array{Scalar{0, a}, Scalar{0, b}}).integer;
}

TEST(Scalars, DivideAsPythonDoesAndNeverTrap) {
  constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
  EXPECT_EQ(on_integers(Op::div, DType::i32, -7, 2), -4);
  EXPECT_EQ(on_integers(Op::rem, DType::i32, -7, 2), 1);
  EXPECT_EQ(on_integers(Op::rem, DType::i32, 7, -2), -1);
  EXPECT_EQ(on_integers(Op::div, DType::i32, 7, 0), 0);
  EXPECT_EQ(on_integers(Op::rem, DType::i32, 7, 0), 0);
  EXPECT_EQ(on_integers(Op::div, DType::i64, lowest, -1), lowest);
}

TEST(Scalars, WrapAndShiftWithinTheirWidth) {
  EXPECT_EQ(on_integers(Op::add, DType::i32, 2147483647, 1), -2147483648);
  EXPECT_EQ(on_integers(Op::sub, DType::u32, 0, 1), 4294967295);
  EXPECT_EQ(on_integers(Op::shl, DType::i32, 1, 33), 2);
  EXPECT_EQ(on_integers(Op::shr, DType::i32, -8, 1), -4);
  EXPECT_EQ(on_integers(Op::shr, DType::u32, 0x80000000, 31), 1);
}

TEST(Scalars, SaturateInCastsAndKeepNaNInMax) {
  EXPECT_EQ(scalar_of(DType::i32, 1e20).integer, 2147483647);
  EXPECT_EQ(scalar_of(DType::u32, -3).integer, 0);
  EXPECT_EQ(scalar_of(DType::i64, NAN).integer, 0);
  EXPECT_EQ(scalar_of(DType::i32, -2.9).integer, -2);
  for (const auto& pair : {std::array{Scalar{1}, Scalar{NAN}}, {Scalar{NAN}, Scalar{1}}}) {
    EXPECT_TRUE(std::isnan(evaluate(Op::max, DType::f32, DType::f32, pair).real));
  }
}

TEST(GraphText, PrintsWhatItParsed) {
  const std::string text = R"(%0 = input "a \"b\" \\ \x0a é" : f32[2, 3]
%1 = state "w" : f32[3]
%2 = contract %0, %1 "ik,k->i" : f32[2]
%3 = slice %2 [0, 1] : f32[1]
%4 = constant -inf : f32[]
%5 = constant -9223372036854775808 : i64[]
%6 = constant true : bool[4]
output "y" = %3
update %1 = %1
)";
  const Graph graph = parse_graph(text);
  EXPECT_EQ(graph[0].text, "a \"b\" \\ \n é");
  EXPECT_EQ(to_string(graph), text);
}

TEST(GraphText, KeepsEveryBitOfAFloat) {
  for (const uint32_t bits : {0x3EAAAAABU, 0x80000000U, 0x00000001U, 0x7F7FFFFFU, 0x33D6BF95U}) {
    const Graph graph{{{.op = Op::constant, .number = {std::bit_cast<float>(bits)}}}};
    EXPECT_EQ(parse_graph(to_string(graph)).nodes, graph.nodes) << to_string(graph);
  }
}

TEST(GraphText, NamesTheLineAndTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"%y = tanh %z", "%z is not defined"},
      {"%x = tanh %x", "defined twice"},
      {"%y = frobnicate %x", "no op frobnicate"},
      {"%y = add %x", "number of operands"},
      {"%y = tanh %x : f32[3]", "f32[2, 3], not f32[3]"},
      {"%y = not %x", "no such dtype"},
      {"%y = reshape %x : f32[7]", "numbers of elements differ"},
      {"%y = reshape %x", "expected \":\""},
      {"%y = permute %x [0, 0]", "each axis must appear once"},
      {"%y = broadcast %x : f32[4, 3]", "size one"},
      {"%y = slice %x [1, 2] : f32[2, 2]", "past the end"},
      {"%y = slice %x [5, 0] : f32[2, 2]", "no such axis"},
      {"%y = reduce_sum %x [1, 0]", "ascending"},
      {"%y = contract %x, %x \"ab,bc->ac\"", "shared axis"},
      {"%y = contract %x, %x \"ab,cd->ac\"", "two or three terms"},
      {"%y = contract %x, %x \"ab\"", "not of the form"},
      {"%y = gather %x, %x", "i32"},
      {"%y = grad %x, %x", "scalar"},
      {"%y = constant 4294967296 : u32[]", "not a value of u32"},
      {"%y = constant 1 : f32[0]", "below one"},
      {"%y = constant 1 : f32[2000000000, 2000000000, 2000000000]", "too large"},
      {"%y = constant 1 : f16[]", "a type"},
      {"%y = input \"open : f32[]", "no end"},
      {"%y = input \"\\q\" : f32[]", "escapes"},
      {"\x01", "expected a value"}};
  for (const auto& [statement, cause] : cases) {
    const std::string text = "# comment\n%x = input \"x\" : f32[2, 3]\n" + statement;
    EXPECT_THAT([&] { parse_graph(text); }, fails_with("line 3", cause)) << statement;
  }
}

TEST(GraphVerifier, RefusesABrokenInterface) {
  const auto parsing = [](const std::string& rest) {
    return [=] { parse_graph(R"(%s = state "s" : f32[2] %x = input "x" : f32[3] )" + rest); };
  };
  EXPECT_THAT(parsing("update %s = %x"), fails_with("f32[2]", "f32[3]"));
  EXPECT_THAT(parsing("update %x = %x"), fails_with("not a state"));
  EXPECT_THAT(parsing("update %s = %s update %s = %s"), fails_with("twice"));
  EXPECT_THAT(parsing(R"(%t = state "s" : f32[2])"), fails_with("two states"));
  EXPECT_THAT(parsing(R"(output "y" = %s output "y" = %x)"), fails_with("two outputs"));
  EXPECT_THAT([] { verify(Graph{{{.op = Op::neg, .operands = {0}}}}); }, fails_with("precede"));
}

TEST(Interpreter, MovesElements) {
  EXPECT_THAT(y_of("%y = permute %x [1, 0]"), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(y_of("%y = slice %x [1, 1] : f32[2, 2]"), ElementsAre(2, 3, 5, 6));
  EXPECT_THAT(y_of("%y = iota [0] : i32[3, 2]"), ElementsAre(0, 0, 1, 1, 2, 2));
  EXPECT_THAT(y_of("%m = reduce_max %x [1] %y = broadcast %m : f32[2, 2]"),
              ElementsAre(3, 3, 6, 6));
  EXPECT_THAT(y_of("%s = reduce_sum %x [1] %y = concat %s, %x [1]"),
              ElementsAre(6, 1, 2, 3, 15, 4, 5, 6));
  EXPECT_THAT(y_of("%y = gather %x, %ids"), ElementsAre(4, 5, 6, 4, 5, 6));
  EXPECT_THAT(y_of("%y = scatter_add %x, %ids, %x"), ElementsAre(1, 2, 3, 9, 12, 15));
  EXPECT_THAT(y_of("%n = neg %x %y = scatter_set %x, %ids, %n"), ElementsAre(1, 2, 3, -4, -5, -6));
}

TEST(Interpreter, Contracts) {
  EXPECT_THAT(y_of(R"(%y = contract %x, %x "ik,jk->ij")"), ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(y_of(R"(%y = contract %x, %x "kb,kb->b")"), ElementsAre(17, 29, 45));
}

TEST(Interpreter, DifferentiatesWithStoppedValuesFrozen) {
  const auto gradient = y_of(R"(%c = stop_gradient %x  %s = contract %x, %c "ij,ij->"
                                %y = grad %s, %x)");
  for (int i = 0; i < 6; ++i) EXPECT_THAT(gradient[i], DoubleNear(i + 1, 1e-7));
}

TEST(Interpreter, ReportsTheFirstBadIdAndRefusesHugeTensors) {
  const auto bad = interpret_text(R"(%i = input "i" : i32[5] %c = check %i [3])").bad_id;
  ASSERT_TRUE(bad);
  EXPECT_EQ(bad->id, 3);
  EXPECT_THAT([] { interpret_text("%c = constant 0 : f32[100000, 100000]"); },
              fails_with("too large"));
}

}  // namespace
}  // namespace fg::ir
