#include "ir/text.h"

#include <unordered_map>

#include "ir/builder.h"
#include "ir/lexer.h"
#include "ir/verify.h"

namespace fg::ir {
namespace {

class GraphParser {
 public:
  explicit GraphParser(std::string_view text) : lexer_(text) {}

  Graph parse() {
    std::vector<Output> outputs;
    std::vector<Update> updates;
    while (!lexer_.at_end()) {
      if (lexer_.accept("output")) {
        std::string name = lexer_.quoted();
        outputs.push_back({std::move(name), assigned_value()});
      } else if (lexer_.accept("update")) {
        const NodeId state = value();
        updates.push_back({state, assigned_value()});
      } else {
        definition();
      }
    }
    Graph graph = builder_.graph(std::move(outputs), std::move(updates));
    verify(graph);
    return graph;
  }

 private:
  std::string_view name() {
    if (!lexer_.peek().starts_with('%')) lexer_.fail_expecting("a value such as %x");
    return lexer_.word();
  }

  NodeId value() {
    const std::string_view word = name();
    const auto found = values_.find(word);
    if (found == values_.end()) lexer_.fail("{:.40} is not defined", word);
    return found->second;
  }

  NodeId assigned_value() {
    lexer_.expect("=");
    return value();
  }

  void definition() {
    const std::string_view defined = name();
    if (values_.contains(defined)) lexer_.fail("{:.40} is defined twice", defined);
    lexer_.expect("=");
    const std::string_view op_name = lexer_.word();
    const auto op = op_named(op_name);
    if (!op) lexer_.fail("there is no op {:.40}", op_name);

    Node node{.op = *op};
    if (info(*op).arity != 0) {
      do node.operands.push_back(value());
      while (lexer_.accept(","));
    }
    const std::string_view number = *op == Op::constant ? lexer_.word() : "";
    if (lexer_.peek().starts_with('"')) node.text = lexer_.quoted();
    if (lexer_.peek() == "[") node.integers = lexer_.integers();
    const bool typed = needs_type(*op) || lexer_.peek() == ":";
    if (typed) {
      lexer_.expect(":");
      node.type = lexer_.type();
    }
    if (*op == Op::constant) node.number = lexer_.scalar(number, node.type.dtype);
    values_[defined] = add(node, typed);
  }

  NodeId add(const Node& node, bool typed) {
    try {
      const NodeId id = builder_.add(node);
      if (typed && builder_.type(id) != node.type) {
        fail("the type is {}, not {}", to_string(builder_.type(id)), to_string(node.type));
      }
      return id;
    } catch (const Error& error) {
      lexer_.fail("{}", error.what());
    }
  }

  Lexer lexer_;
  Builder builder_;
  std::unordered_map<std::string_view, NodeId> values_;
};

}  // namespace

std::string to_string(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string text = fmt::format("%{} = {}", id, info(node.op).name);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    text += fmt::format("{} %{}", i == 0 ? "" : ",", node.operands[i]);
  }
  if (node.op == Op::constant) text += " " + to_string(node.number, node.type.dtype);
  if (!node.text.empty()) text += " " + quote(node.text);
  if (!node.integers.empty()) text += " " + to_string(node.integers);
  return text + " : " + to_string(node.type);
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) text += to_string(graph, id) + "\n";
  for (const auto& [name, value] : graph.outputs) {
    text += fmt::format("output {} = %{}\n", quote(name), value);
  }
  for (const auto& [state, value] : graph.updates) {
    text += fmt::format("update %{} = %{}\n", state, value);
  }
  return text;
}

Graph parse_graph(std::string_view text) { return GraphParser(text).parse(); }

}  // namespace fg::ir
