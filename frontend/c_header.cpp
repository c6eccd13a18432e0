#include "frontend/c_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/error.h"
#include "runtime/memory.h"

namespace fg {
namespace {

constexpr std::string_view header_pattern =
    R"({first_line}/* For {triple}, on a processor with {cpu}.
   {linking} */
#ifndef FUSEGRAD_EXPORTED_{NAME}_H
#define FUSEGRAD_EXPORTED_{NAME}_H

#include <stdint.h>

#ifdef __cplusplus
#define {NAME}_ALIGNED alignas({alignment})
extern "C" {{
#else
#define {NAME}_ALIGNED _Alignas({alignment})
#endif

/* All that the functions read and write. Make it static, or get it from aligned_alloc. One thread
   at a time may use it. Tensors are row-major. */
typedef struct {name}_workspace {{
{members}  /* After a function has returned 1: the id that was not in [0, bound). */
  {NAME}_ALIGNED struct {{ int64_t id, bound; }} fault;
  {NAME}_ALIGNED unsigned char internal[{internal_bytes}];
}} {name}_workspace;

/* So many bytes at its start hold every state. Save and restore them to keep what was learned. */
#define {NAME}_STATE_BYTES {state_bytes}

/* Copies in the exported weights, and starts any threads. Returns 0, or 1 if it cannot. */
int32_t {name}_init({name}_workspace* workspace);
/* Ends those threads, if there are any. */
void {name}_stop({name}_workspace* workspace);

/* Each takes `steps` steps and returns 0. At an id that is out of range it returns 1, and that step
   has changed no state. */
{functions}
#ifdef __cplusplus
}}
#endif
{appendix}
#endif
)";

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_name_character(char c) { return is_ascii_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

std::string_view c_type(ir::DType dtype) {
  switch (dtype) {
    case ir::DType::boolean: return "uint8_t";
    case ir::DType::i32: return "int32_t";
    case ir::DType::u32: return "uint32_t";
    case ir::DType::i64: return "int64_t";
    case ir::DType::f32: break;
  }
  return "float";
}

/// The group keeps it apart from C's keywords, and a number from its like.
std::string identifier_for(const CHeader::Member& member, std::set<std::string>& taken) {
  std::string plain = member.group + "_" + member.name;
  std::ranges::replace_if(plain, [](char c) { return !is_name_character(c); }, '_');
  std::string identifier = plain;
  for (size_t number = taken.size(); !taken.insert(identifier).second; ++number) {
    identifier = fmt::format("{}_{}", plain, number);
  }
  return identifier;
}

}  // namespace

std::string CHeader::text() const {
  std::string fields, declarations;
  std::set<std::string> taken;
  for (const Member& member : members) {
    const std::string extent =
        member.type.shape.empty() ? "" : fmt::format("[{}]", member.type.elements());
    fields += fmt::format("  {}_ALIGNED {} {}{}; /* {} {} {} */\n", upper_case(name),
                          c_type(member.type.dtype), identifier_for(member, taken), extent,
                          member.kind, c_string(member.name), ir::to_string(member.type.shape));
  }
  for (const std::string& function : functions) {
    declarations +=
        fmt::format("int32_t {0}_{1}({0}_workspace* workspace, int64_t steps);\n", name, function);
  }
  using fmt::arg;
  return fmt::format(
      fmt::runtime(header_pattern), arg("first_line", first_line), arg("name", name),
      arg("NAME", upper_case(name)), arg("triple", c_string(target.triple)),
      arg("cpu", target.cpu + (target.bfloat16 ? " and AVX512-BF16" : "")),
      arg("linking", needs_runtime ? "Link it with -lfusegrad_runtime -lstdc++ -pthread."
                                   : "It needs only the C library."),
      arg("alignment", runtime::Memory::alignment), arg("members", fields),
      arg("internal_bytes", workspace_bytes - public_bytes), arg("state_bytes", state_bytes),
      arg("functions", declarations), arg("appendix", appendix));
}

std::string c_string(std::string_view text) {
  constexpr std::string_view special = "\"\\*?";  // a star may end a comment, and ?? is a trigraph
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && special.find(byte) == std::string::npos;
    literal += is_plain ? std::string(1, byte) : fmt::format("\\{:03o}", byte);
  }
  return literal + "\"";
}

void require_c_name(std::string_view name) {
  if (name.empty() || !is_ascii_letter(name[0]) || !std::ranges::all_of(name, is_name_character)) {
    fail("'{}' is not a name for C: use a letter, and then letters, digits and underscores", name);
  }
}

std::string upper_case(std::string name) {
  for (char& c : name) c = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
  return name;
}

}  // namespace fg
