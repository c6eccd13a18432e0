#include <cctype>
#include <map>
#include <optional>

#include "ir/kernel_text.h"
#include "ir/kernel_verify.h"
#include "ir/lexer.h"

namespace fg::ir {
namespace {

constexpr int max_loop_nesting = 32;
constexpr int64_t largest_term = int64_t{1} << 48;

class KernelParser {
 public:
  explicit KernelParser(std::string_view text) : lexer_(text) {}

  Module parse() {
    lexer_.expect("threads");
    module_.threads = small_integer();
    while (lexer_.peek().starts_with('@')) parse_buffer();
    while (!lexer_.at_end()) {
      lexer_.expect("kernel");
      Kernel& kernel = module_.kernels.emplace_back();
      if (lexer_.peek() != "{") kernel.reason = lexer_.quoted();
      kernel.body = parse_block(0);
    }
    verify(module_);
    return std::move(module_);
  }

 private:
  template <class Enum, size_t Count>
  std::optional<Enum> accept_one_of(const std::array<const char*, Count>& names) {
    for (size_t i = 0; i < Count; ++i) {
      if (lexer_.accept(names[i])) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }

  template <class Item>
  void list(std::string_view open, std::string_view close, const Item& item) {
    lexer_.expect(open);
    if (lexer_.accept(close)) return;
    do {
      item();
    } while (lexer_.accept(","));
    lexer_.expect(close);
  }

  int64_t integer(int64_t largest = largest_term) {
    const int64_t value = lexer_.integer();
    if (value < 0 || value > largest) lexer_.fail("{} is not between 0 and {}", value, largest);
    return value;
  }

  int small_integer() { return static_cast<int>(integer(1 << 20)); }

  /// Names are defined once, in order, and stand for their places in that order.
  void define(std::map<std::string_view, int>& names, std::string_view name, size_t place) {
    if (!names.emplace(name, place).second) lexer_.fail("{} is defined twice", name);
  }

  int lookup(const std::map<std::string_view, int>& names, std::string_view what) {
    const std::string_view name = lexer_.word();
    if (!names.contains(name)) lexer_.fail("there is no {} {}", what, name);
    return names.at(name);
  }

  BufferId buffer() { return lookup(buffers_, "buffer"); }

  void parse_buffer() {
    define(buffers_, lexer_.word(), module_.buffers.size());
    lexer_.expect("=");
    const auto space = accept_one_of<Buffer::Space>(space_names);
    if (!space) lexer_.fail_expecting("a memory space");
    Buffer buffer{*space};
    if (buffer.is_external()) buffer.name = lexer_.quoted();
    buffer.type = lexer_.type();
    if (buffer.is_external()) buffer.strides = row_major_strides(buffer.type.shape);
    if (lexer_.accept("strides")) buffer.strides = lexer_.integers();
    if (lexer_.accept("at")) buffer.offset = integer();
    module_.add(std::move(buffer));
  }

  Block parse_block(int nesting) {
    if (nesting > max_loop_nesting)
      lexer_.fail("loops are nested more than {} deep", max_loop_nesting);
    Block block;
    lexer_.expect("{");
    while (!lexer_.accept("}")) {
      if (lexer_.accept("for")) {
        block.emplace_back(parse_loop(nesting));
      } else if (lexer_.accept("spans")) {
        FindSpans find{.spans = buffer()};
        lexer_.expect("from");
        find.flags = buffer();
        lexer_.expect("over");
        find.size = integer();
        block.emplace_back(find);
      } else if (lexer_.accept("collective")) {
        block.emplace_back(Collective{op(), buffer()});
      } else {
        lexer_.expect("nest");
        block.emplace_back(parse_nest());
      }
    }
    return block;
  }

  Extent parse_extent() {
    lexer_.expect("<");
    const int64_t size = integer();
    return {size, lexer_.accept("of") ? lookup(loops_, "loop axis") : none};
  }

  Loop parse_loop(int nesting) {
    const auto outer = loops_;
    Loop loop;
    list("(", ")", [&] {
      const std::string_view name = lexer_.word();
      const Extent extent = parse_extent();
      lexer_.expect("by");
      loop.axes.push_back({extent, integer()});
      if (lexer_.accept("if")) loop.axes.back().flags = buffer();
      define(loops_, name, loops_.size());
    });
    loop.sharing = accept_one_of<Loop::Sharing>(sharing_names).value_or(Loop::Sharing::serial);
    if (loop.is_shared()) loop.threads = small_integer();
    loop.body = parse_block(nesting + 1);
    loops_ = outer;
    return loop;
  }

  Nest parse_nest() {
    Nest nest;
    axes_.clear();
    values_.clear();
    list("(", ")", [&] {
      define(axes_, lexer_.word(), nest.axes.size());
      Axis axis{parse_extent()};
      axis.kind = accept_one_of<Axis::Kind>(axis_kind_names).value_or(Axis::Kind::parallel);
      if (lexer_.accept("in")) axis.spans = buffer();
      if (lexer_.accept("lanes")) nest.lanes = nest.rank();
      nest.add_axis(axis);
    });
    lexer_.expect("{");
    while (!lexer_.accept("}")) {
      if (!lexer_.peek().starts_with('%')) {
        nest.body.push_back(parse_write());
        continue;
      }
      const std::string_view name = lexer_.word();
      lexer_.expect("=");
      nest.body.push_back(parse_value());
      define(values_, name, nest.size() - 1);
    }
    return nest;
  }

  Op op() {
    const std::string_view name = lexer_.word();
    if (!op_named(name)) lexer_.fail("there is no op {}", name);
    return *op_named(name);
  }

  Instruction parse_write() {
    Instruction write{Instruction::Kind::store};
    if (!lexer_.accept("store")) {
      lexer_.expect("accumulate");
      write = {.kind = Instruction::Kind::accumulate, .op = op()};
    }
    write.buffer = buffer();
    write.dtype = module_.buffers[write.buffer].type.dtype;
    write.index = parse_index();
    lexer_.expect(",");
    write.operands = {lookup(values_, "value")};
    return write;
  }

  Instruction parse_value() {
    Instruction value;
    std::string_view literal;
    if (lexer_.accept("constant")) {
      literal = lexer_.word();
    } else if (lexer_.accept("position")) {
      value = {.kind = Instruction::Kind::position, .index = parse_index()};
    } else if (lexer_.accept("load")) {
      value = {.kind = Instruction::Kind::load, .buffer = buffer(), .index = parse_index()};
    } else {
      value.op = op();
      value.kind =
          is_elementwise(value.op) ? Instruction::Kind::compute : Instruction::Kind::reduce;
      do {
        value.operands.push_back(lookup(values_, "value"));
      } while (lexer_.accept(","));
      if (value.is_check()) value.number.integer = parse_extent().size;
    }
    if (lexer_.accept(":")) {
      const std::string_view name = lexer_.word();
      if (!dtype_named(name)) lexer_.fail("there is no element type {}", name);
      value.dtype = *dtype_named(name);
    }
    if (!literal.empty()) value.number = lexer_.scalar(literal, value.dtype);
    return value;
  }

  Index parse_index() {
    Index index;
    list("[", "]", [&] {
      Affine& position = index.emplace_back();
      do {
        position += parse_term();
      } while (lexer_.accept("+"));
    });
    return index;
  }

  Affine parse_term() {
    int64_t coefficient = 1;
    if (!lexer_.at_end() && std::isdigit(static_cast<unsigned char>(lexer_.peek()[0]))) {
      coefficient = integer();
      if (!lexer_.accept("*")) return coefficient;
    }
    const std::string_view name = lexer_.peek();
    const Variable variable = lexer_.accept("thread") ? Variable::thread()
                              : axes_.contains(name)  ? Variable::axis(lookup(axes_, "axis"))
                              : loops_.contains(name)
                                  ? Variable::loop(lookup(loops_, "loop axis"))
                                  : Variable::value(lookup(values_, "variable"));
    return Affine(variable) * coefficient;
  }

  Lexer lexer_;
  Module module_;
  std::map<std::string_view, int> buffers_, loops_, axes_, values_;
};

}  // namespace

Module parse_module(std::string_view text) { return KernelParser(text).parse(); }

}  // namespace fg::ir
