#include "ir/graph.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/verify.h"

namespace fg::ir {

bool passes_gradient(const Node& node) {
  return node.type.dtype == DType::f32 && node.op != Op::stop_gradient && node.op != Op::floor;
}

std::optional<IdRange> id_range(const Graph& graph, const Node& node) {
  if (node.op == Op::check) return IdRange{node.operands[0], node.integers[0]};
  if (node.op != Op::gather && !is_scatter(node.op)) return std::nullopt;
  return IdRange{node.operands[1], graph[node.operands[0]].type.shape[0]};
}

int64_t Windows::count(int64_t length) const {
  const auto [least, most] = std::minmax({size, stride, dilation});
  if (least < 1 || padding < 0 || std::max(most, padding) > max_axis_size) return 0;
  const int64_t room = length + 2 * padding - 1 - (size - 1) * dilation;
  return room < 0 ? 0 : room / stride + 1;
}

Windows windows_of(const Node& node) {
  const std::vector<int64_t>& n = node.integers;
  return {n[0], n[1], n[2], n[3], n[4]};
}

Einsum parse_einsum(const std::string& text) {
  const size_t comma = text.find(',');
  const size_t arrow = text.find("->");
  if (arrow == std::string::npos || comma > arrow) {
    fail("the einsum \"{}\" is not of the form \"ik,kj->ij\"", text);
  }
  Einsum einsum{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1),
                text.substr(arrow + 2)};
  for (const std::string* term : {&einsum.left, &einsum.right, &einsum.result}) {
    for (const char letter : *term) {
      if (einsum_letters.find(letter) == std::string_view::npos) {
        fail("the einsum \"{}\" has '{}' where a letter should be", text, letter);
      }
      if (std::ranges::count(*term, letter) > 1) {
        fail("the einsum \"{}\" repeats '{}' within a term", text, letter);
      }
    }
  }
  return einsum;
}

std::string to_string(const Einsum& einsum) {
  return fmt::format("{},{}->{}", einsum.left, einsum.right, einsum.result);
}

}  // namespace fg::ir
