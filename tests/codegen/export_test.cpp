// Exported objects, linked into C programs that run here or under QEMU.
#include <fusegrad/fusegrad.h>

#include <algorithm>

#include "frontend/c_header.h"
#include "frontend/compare.h"
#include "tests/fails_with.h"
#include "tests/scratch_folder.h"
#include "tests/support/random_program.h"

namespace fg::testing {
namespace {

/// A machine, and how to build and run a C program for it.
struct Machine {
  std::string triple, compiler, libraries, emulator;
};

const Machine this_machine{.compiler = FUSEGRAD_C_COMPILER};
const Machine with_runtime{.compiler = FUSEGRAD_C_COMPILER,
                           .libraries = FUSEGRAD_RUNTIME_LINK " -lstdc++ -pthread"};
const Machine emulated{.triple = "aarch64-linux-gnu",
                       .compiler = FUSEGRAD_CLANG
                       " --target=aarch64-linux-gnu -ffreestanding -nostdlib -static "
                       "--ld-path=" FUSEGRAD_LLD,
                       .emulator = FUSEGRAD_QEMU};

/// Builds in `folder` a program of `source` and model.o.
void build_host(const ScratchFolder& folder, const std::string& source,
                const Machine& machine = this_machine) {
  folder.write("host.c", "#include \"model.h\"\n#include \"host.h\"\n" + source);
  const std::string command = fmt::format(
      "cd '{}' && {} -std=c11 -Wall -Wextra -Wpedantic -Werror -I '{}/tests/codegen' host.c "
      "model.o "
      "{} -o host",
      folder.path().string(), machine.compiler, FUSEGRAD_SOURCE_DIR, machine.libraries);
  ASSERT_EQ(std::system(command.c_str()), 0) << command;
}

/// The exit status. The program reads the file "in" and writes "out".
int run_host(const ScratchFolder& folder, const Machine& machine = this_machine) {
  folder.write("in", folder.read("in"));
  return std::system(
      fmt::format("cd '{}' && {} ./host <in >out", folder.path().string(), machine.emulator)
          .c_str());
}

/// A step that runs in a program of its own, to which each call sends every tensor.
class Hosted : public runtime::Executable {
 public:
  Hosted(const ir::Graph& graph, const runtime::Bindings& bindings, Machine machine,
         const CompileOptions& options)
      : machine_(std::move(machine)) {
    for (const ir::Node& node : graph.nodes) {
      if (node.op == ir::Op::input)
        add("step_" + node.text, bindings.inputs.at(node.text).data(), node);
      if (node.op == ir::Op::state)
        add("state_" + node.text, bindings.states.at(node.text).data(), node);
    }
    for (const auto& [name, value] : graph.outputs) {
      add("step_" + name, bindings.outputs.at(name).data(), graph[value]);
    }
    tensors_.push_back(std::as_writable_bytes(std::span(&fault_, 1)));
    export_c({{"step", graph, Weights()}}, folder_.path(),
             {.compile = options, .triple = machine_.triple});
    build_host(folder_,
               fmt::format(R"(static model_workspace w;
#define EACH(move) {} move(&w.fault, sizeof w.fault)
int main(void) {{
  int64_t steps;
  if (model_init(&w)) return 2;
  receive(&steps, sizeof steps);
  EACH(receive);
  if (model_step(&w, steps) != (w.fault.bound != 0)) return 3;
  EACH(send);
  model_stop(&w);
  return 0;
}}
)",
                           moves_),
               machine_);
  }

  std::optional<runtime::IndexFault> run(int64_t steps) override {
    fault_ = {};
    std::string bytes(reinterpret_cast<const char*>(&steps), sizeof steps);
    for (const auto tensor : tensors_) {
      bytes.append(reinterpret_cast<const char*>(tensor.data()), tensor.size());
    }
    folder_.write("in", bytes);
    EXPECT_EQ(run_host(folder_, machine_), 0);
    std::istringstream results(folder_.read("out"));
    for (const auto tensor : tensors_) {
      results.read(reinterpret_cast<char*>(tensor.data()), std::ssize(tensor));
    }
    EXPECT_TRUE(results.good());
    return fault_.bound != 0 ? std::optional(fault_) : std::nullopt;
  }

  std::vector<double> profile(int64_t /*steps*/) override { return {}; }

 private:
  void add(std::string member, std::byte* data, const ir::Node& node) {
    std::ranges::replace_if(member, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    moves_ += fmt::format("move(&w.{0}, sizeof w.{0}); ", member);
    tensors_.emplace_back(data, node.type.bytes());
  }

  Machine machine_;
  ScratchFolder folder_;
  std::string moves_;
  std::vector<std::span<std::byte>> tensors_;
  runtime::IndexFault fault_;
};

std::optional<std::string> difference_on(const Machine& machine, const ir::Graph& graph,
                                         const CompileOptions& options = {}) {
  return compare_with_interpreter(graph, [&](const runtime::Bindings& bindings) {
    return std::make_unique<Hosted>(graph, bindings, machine, options);
  });
}

/// One step of training a block of attention, in sizes that fill no vector.
Outputs awkward_transformer(const Graph& g) {
  const auto weight = [&](const char* name, const Shape& shape) {
    return g.parameter(name, shape, init::normal(0.3));
  };
  const Tensor ids = g.input("ids", i32, {3, 19}), table = weight("table", {37, 22});
  Tensor x = table[ids];
  const auto heads = [&](const char* name) {
    return linear(layer_norm(x), weight(name, {22, 22})).unflatten(-1, {2, 11}).transpose(1, 2);
  };
  const Tensor q = heads("q") * 0.1, k = heads("k"), v = heads("v");
  const Tensor mask = causal_mask(g.arange(19), g.arange(19));
  x += scaled_dot_product_attention(q, k, v, {.mask = mask}).transpose(1, 2).flatten(2);
  x += linear(gelu(linear(layer_norm(x), weight("up", {45, 22}))), weight("down", {22, 45}));
  const Tensor loss = cross_entropy(linear(layer_norm(x), table), g.input("next", i32, {3, 19}));
  return {{"loss", loss}, {"slope", grad(loss, table)}};
}

TEST(Export, GivesTheBitsOfTheJit) {
  for (const int threads : {1, 2}) {
    const Graph g;
    const Outputs outputs = minimize(awkward_transformer(g).front().tensor, AdamW{.lr = 0.01});
    Program jit = compile(outputs, {.threads = threads});
    const Array ids = eval(g.iota({3, 19}, 1)), next = eval(g.iota({3, 19}, 0));
    runtime::Bindings bindings{{{"ids", ids.memory()}, {"next", next.memory()}}};
    std::map<std::string, Array> states;
    for (const std::string& name : g.weights().names()) {
      bindings.states[name] = (states[name] = g.weights()[name].clone()).memory();
    }
    const Array loss(Type{}), rate(Type{});
    bindings.outputs = {{"loss", loss.memory()}, {"lr", rate.memory()}};
    Hosted hosted(jit.graph(), bindings, threads == 1 ? this_machine : with_runtime, jit.options());

    jit.feed("ids", ids);
    jit.feed("next", next);
    EXPECT_FALSE(hosted.run(5));
    EXPECT_EQ(loss.item(), jit.run(5)["loss"].item());
    // A refused id ends the run before it changes anything.
    next.span<int32_t>()[40] = 37;
    EXPECT_EQ(hosted.run(5).value().id, 37);
    for (const auto& [name, array] : states) {
      EXPECT_TRUE(std::ranges::equal(array.bytes(), g.weights()[name].bytes())) << name;
    }
  }
}

TEST(Export, NeedsNoLibraryButMemoryFunctionsAndHasNoWritableData) {
  const ScratchFolder folder;
  const ExportedFiles files = export_c({{"step", awkward_transformer(Graph())}}, folder.path());
  const std::string list = "nm -P '" + files.object.string() + "' >'" + (folder / "out").string();
  ASSERT_EQ(std::system((list + "'").c_str()), 0);
  std::istringstream symbols(folder.read("out"));
  std::vector<std::string> offered;
  for (std::string name, kind, rest; symbols >> name >> kind && std::getline(symbols, rest);) {
    if (kind == "T") offered.push_back(name);
    const bool is_allowed = kind == "T" || kind == "t" || kind == "r";
    EXPECT_TRUE(is_allowed || name == "memcpy" || name == "memset") << name << " " << kind;
  }
  EXPECT_THAT(offered, ::testing::ElementsAre("model_init", "model_step", "model_stop"));
}

TEST(Export, FlushesDenormalsOnlyDuringAStep) {
  const ScratchFolder folder;
  const Graph g;
  export_c({{"halve", {{"y", g.input("x", f32, {}) * 0.5}}}}, folder.path());
  build_host(folder, R"(static model_workspace w;
int main(void) {
  volatile float least = 0x1p-126f;
  model_init(&w);
  w.halve_x = least;
  model_halve(&w, 1);
  return !(w.halve_y == 0 && least / 2 > 0);
}
)");
  EXPECT_EQ(run_host(folder), 0);
}

TEST(Export, KeepsAnyNameAsTextAndEmbedsTheWeights) {
  const ScratchFolder folder;
  const Graph g;
  const std::string hostile = "*/\n#error \\\n\"?\?/ é";
  const Tensor total = g.parameter(hostile, {}, init::constant(1)) +
                       g.parameter("a.b", {}, init::constant(2)) +
                       g.parameter("a_b", {}, init::constant(4)) + g.input("int", f32, {});
  export_c({{"add", {{"int", total}}}}, folder.path());
  EXPECT_THAT(folder.read("model.h"), ::testing::HasSubstr(c_string(hostile)));
  build_host(folder, R"(static model_workspace w;
int main(void) {
  model_init(&w);
  w.add_int = 8;
  model_add(&w, 1);
  return w.add_int_4 != 15;
}
)");
  EXPECT_EQ(run_host(folder), 0);
}

TEST(Export, WritesEachTriplesFormat) {
  using namespace std::string_literals;
  struct Case {
    std::string triple, magic;
    size_t machine_place;
    std::string machine;
  };
  const std::vector<Case> cases = {
      {"x86_64-linux-gnu", "\177ELF", 18, "\x3e\0"s},
      {"aarch64-linux-gnu", "\177ELF", 18, "\xb7\0"s},
      {"x86_64-pc-windows-msvc", "", 0, "\x64\x86"},
      {"aarch64-pc-windows-msvc", "", 0, "\x64\xaa"},
      {"x86_64-apple-macos11", "\xcf\xfa\xed\xfe", 4, "\7\0\0\1"s},
      {"arm64-apple-macos11", "\xcf\xfa\xed\xfe", 4, "\14\0\0\1"s},
  };
  const Graph g;
  const Tensor y = softmax(g.parameter("w", {5, 7}, init::normal())[g.input("ids", i32, {3})]);
  for (const auto& [triple, magic, place, machine] : cases) {
    const ScratchFolder folder;
    export_c({{"step", {{"y", y}}}}, folder.path(), {.triple = triple});
    EXPECT_TRUE(folder.read("model.o").starts_with(magic)) << triple;
    EXPECT_EQ(folder.read("model.o").substr(place, machine.size()), machine) << triple;
  }
}

TEST(Export, RefusesWhatItCannotDoAndSparesOtherFiles) {
  const ScratchFolder folder;
  const auto doubled = [](const char* name) {
    return ExportedFunction(name, {{"y", Graph().parameter("w", {2}, init::ones()) * 2}});
  };
  const auto with = [&](const ExportOptions& options) {
    return [&, options] { export_c({doubled("f")}, folder.path(), options); };
  };
  EXPECT_THAT(with({.name = "a b"}), fails_with("'a b'"));
  EXPECT_THAT(with({.triple = "riscv64-linux"}), fails_with("riscv64"));
  EXPECT_THAT(with({.triple = "x86_64-linux-gnux32"}), fails_with("64-bit"));
  EXPECT_THAT(with({.compile = {.threads = 2}, .triple = "arm64-apple-ios"}), fails_with("Linux"));
  EXPECT_THAT([&] { export_c({doubled("init")}, folder.path()); }, fails_with("'init'"));
  EXPECT_THAT(([&] { export_c({doubled("f"), doubled("g")}, folder.path()); }),
              fails_with("share", "\"w\""));
  folder.write("mine.h", "int mine;");
  EXPECT_THAT(with({.name = "mine"}), fails_with("mine.h"));
  EXPECT_EQ(folder.read("mine.h"), "int mine;");
  EXPECT_NO_THROW(with({})());
  EXPECT_NO_THROW(with({})());
}

class OnAArch64 : public ::testing::Test {
  void SetUp() override {
    if ((emulated.compiler + emulated.emulator).find("NOTFOUND") != std::string::npos) {
      GTEST_SKIP() << "this needs qemu-aarch64, clang and ld.lld";
    }
  }
};

TEST_F(OnAArch64, ATransformerEqualsTheInterpreter) {
  const Graph g;
  EXPECT_EQ(difference_on(emulated, g.lower(awkward_transformer(g))), std::nullopt);
}

TEST_F(OnAArch64, RandomProgramsEqualTheInterpreter) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    EXPECT_EQ(difference_on(emulated, random_program(seed, {.elements = 2000})), std::nullopt)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace fg::testing
