#include <fmt/format.h>

#include <cctype>
#include <set>

#include "ir/kernel_text.h"
#include "ir/lexer.h"

namespace fg::ir {
namespace {

/// Externals are labelled by their names, as far as a word can spell them, and the rest by number.
std::vector<std::string> buffer_labels(const Module& module) {
  std::vector<std::string> labels;
  std::set<std::string> taken;
  for (const Buffer& buffer : module.buffers) {
    std::string label = "@" + (buffer.is_external() ? buffer.name : std::to_string(labels.size()));
    for (size_t i = 1; i < label.size(); ++i) {
      if (!std::isalnum(static_cast<unsigned char>(label[i]))) label[i] = '_';
    }
    while (!taken.insert(label).second) label += '_';
    labels.push_back(std::move(label));
  }
  return labels;
}

std::string text_of(Variable variable) {
  constexpr std::array prefixes{"thread", "t", "i", "%"};
  const char* prefix = prefixes[static_cast<size_t>(variable.kind)];
  return variable.kind == Variable::Kind::thread ? prefix : prefix + std::to_string(variable.id);
}

std::string text_of(const Index& index) {
  std::vector<std::string> positions;
  for (const Affine& position : index) {
    std::vector<std::string> parts;
    parts.reserve(position.terms.size() + 1);
    for (const auto& [variable, coefficient] : position.terms) {
      parts.push_back(coefficient == 1 ? text_of(variable)
                                       : fmt::format("{} * {}", coefficient, text_of(variable)));
    }
    if (position.constant != 0 || parts.empty()) parts.push_back(std::to_string(position.constant));
    positions.push_back(fmt::to_string(fmt::join(parts, " + ")));
  }
  return fmt::format("[{}]", fmt::join(positions, ", "));
}

std::string text_of(Extent extent) {
  return std::to_string(extent.size) +
         (extent.loop == none ? "" : " of " + text_of(Variable::loop(extent.loop)));
}

class KernelPrinter {
 public:
  explicit KernelPrinter(const Module& module) : module_(module), labels_(buffer_labels(module)) {}

  std::string print() {
    line("threads {}", module_.threads);
    for (BufferId id = 0; id < module_.buffers.size(); ++id) print_buffer(id);
    for (const Kernel& kernel : module_.kernels) {
      line("\nkernel {}{{", kernel.reason.empty() ? "" : quote(kernel.reason) + " ");
      print_block(kernel.body, 0);
    }
    return std::move(text_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * indent_, ' ').append(fmt::format(format, std::forward<Args>(args)...)) += '\n';
  }

  void print_buffer(BufferId id) {
    const Buffer& buffer = module_.buffers[id];
    const bool is_plain =
        buffer.strides.empty() ||
        (buffer.is_external() && buffer.strides == row_major_strides(buffer.type.shape));
    line("{} = {} {}{}{}{}", labels_[id], space_names[static_cast<size_t>(buffer.space)],
         buffer.is_external() ? quote(buffer.name) + " " : "", to_string(buffer.type),
         is_plain ? "" : " strides " + to_string(buffer.strides),
         buffer.offset == 0 ? "" : fmt::format(" at {}", buffer.offset));
  }

  /// The statements of a block whose brace is open, inside `depth` loop axes.
  void print_block(const Block& block, int depth) {
    ++indent_;
    for (const Statement& statement : block) {
      if (const auto* nest = std::get_if<Nest>(&statement)) print_nest(*nest);
      if (const auto* loop = std::get_if<Loop>(&statement)) print_loop(*loop, depth);
      if (const auto* find = std::get_if<FindSpans>(&statement)) {
        line("spans {} from {} over {}", labels_[find->spans], labels_[find->flags], find->size);
      }
      if (const auto* collective = std::get_if<Collective>(&statement)) {
        line("collective {} {}", info(collective->op).name, labels_[collective->buffer]);
      }
    }
    --indent_;
    line("}}");
  }

  void print_loop(const Loop& loop, int depth) {
    std::vector<std::string> axes;
    axes.reserve(loop.axes.size());
    for (const LoopAxis& axis : loop.axes) {
      axes.push_back(fmt::format("{} < {} by {}", text_of(Variable::loop(depth++)),
                                 text_of(axis.extent), axis.tile));
      if (axis.flags != none) axes.back() += " if " + labels_[axis.flags];
    }
    line("for ({}) {}{{", fmt::join(axes, ", "),
         loop.is_shared()
             ? fmt::format("{} {} ", sharing_names[static_cast<size_t>(loop.sharing)], loop.threads)
             : "");
    print_block(loop.body, depth);
  }

  void print_nest(const Nest& nest) {
    std::vector<std::string> axes;
    for (const Axis& axis : nest.axes) {
      const int id = static_cast<int>(axes.size());
      std::string text = text_of(Variable::axis(id)) + " < " + text_of(axis.extent);
      if (axis.kind != Axis::Kind::parallel)
        text += fmt::format(" {}", axis_kind_names[static_cast<size_t>(axis.kind)]);
      if (axis.spans != none) text += " in " + labels_[axis.spans];
      axes.push_back(id == nest.lanes ? text + " lanes" : text);
    }
    line("nest ({}) {{", fmt::join(axes, ", "));
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& instruction = nest[value];
      if (instruction.writes()) {
        line("  {}", text_of_write(instruction));
      } else {
        line("  %{} = {}{}", value, text_of_value(instruction),
             instruction.dtype == DType::f32 ? ""
                                             : fmt::format(" : {}", name_of(instruction.dtype)));
      }
    }
    line("}}");
  }

  std::string text_of_write(const Instruction& write) const {
    const bool is_store = write.kind == Instruction::Kind::store;
    return fmt::format("{} {}{}, %{}",
                       is_store ? "store" : fmt::format("accumulate {}", info(write.op).name),
                       labels_[write.buffer], text_of(write.index), write.operands[0]);
  }

  std::string text_of_value(const Instruction& value) const {
    switch (value.kind) {
      case Instruction::Kind::constant: return "constant " + to_string(value.number, value.dtype);
      case Instruction::Kind::position: return "position " + text_of(value.index);
      case Instruction::Kind::load: return "load " + labels_[value.buffer] + text_of(value.index);
      default:
        return fmt::format("{} %{}{}", info(value.op).name, fmt::join(value.operands, ", %"),
                           value.is_check() ? fmt::format(" < {}", value.number.integer) : "");
    }
  }

  const Module& module_;
  std::vector<std::string> labels_;
  std::string text_;
  int indent_ = 0;
};

}  // namespace

std::string to_string(const Module& module) { return KernelPrinter(module).print(); }

}  // namespace fg::ir
