// Runs one example of the gallery. benchmarks/peers/gallery.py uses `time` and `record`.
#include <fmt/core.h>

#include <charconv>
#include <map>

#include "frontend/inspect.h"
#include "frontend/timing.h"
#include "gallery.h"
#include "training/safetensors.h"

gallery::Feeder gallery::english(const fg::Tensor& text) {
  static constexpr std::string_view prose =
      "a compiler reads the whole of a training step before it runs any of it and so it may keep a "
      "few rows in the cache from the first product to the last gradient while a library that sees "
      "just one operation at a time must write each result to memory and quickly fetch it back";
  return [rows = text.size(0), length = text.size(1)](fg::Program& program, std::mt19937& random) {
    std::uniform_int_distribution<size_t> start(0, prose.size() - length);
    std::vector<int> ids;
    for (int64_t row = 0; row < rows; ++row) {
      for (const char c : prose.substr(start(random), length))
        ids.push_back(c == ' ' ? 0 : c - 'a' + 1);
    }
    program.feed("text", ids);
  };
}

namespace {

constexpr const char* usage = R"(usage: gallery EXAMPLE WIDTH BATCH ACTION
  EXAMPLE  batch_norm, wavenet, gru, convolution, llama, regression or optimizer
  ACTION   train STEPS     prints the loss as it falls
           time SECONDS    prints the seconds that a step takes
           kernels SECONDS prints the time of each kernel
           inspect STAGE   prints a stage of the compiler, as `fusegrad inspect` does
           record FILE     saves a batch, its loss and gradients, and the weights before and
                           after three steps on it, as safetensors)";

template <class T>
T number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || !(value > 0)) fg::fail("'{}' is not a positive number", text);
  return value;
}

/// An example, traced, with one handler for each action.
class Session {
 public:
  Session(gallery::Example (*define)(const fg::Graph&, gallery::Size), gallery::Size size)
      : example_(define(graph_, size)), step_(minimize(example_.loss, example_.optimizer)) {}

  void train(const std::string& steps) {
    fg::Program program = ready();
    for (int step = 0, count = number<int>(steps); step < count; ++step) {
      const float loss = program();
      if (step % 100 == 0 || step == count - 1) fmt::print("step {}: loss {:.4f}\n", step, loss);
      example_.feed(program, random_);
    }
  }

  void time(const std::string& seconds) {
    fg::Program program = ready();
    fmt::print("{}\n", fg::time_step(program, number<double>(seconds)));
  }

  void kernels(const std::string& seconds) {
    fg::Program program = ready();
    for (const auto& [kernel, time] : fg::time_kernels(program, number<double>(seconds))) {
      fmt::print("{:10.1f} µs {:7.1f} GFLOP/s  {}\n", 1e6 * time, 1e-9 * kernel.flops / time,
                 kernel.op_list());
    }
  }

  void inspect(const std::string& stage) { fmt::print("{}", fg::inspect(step_, stage)); }

  void record(const std::string& file) {
    for (const auto& [name, parameter] : graph_.trainable())
      step_.push_back({"gradient/" + name, grad(example_.loss, parameter)});
    for (const auto& [name, input] : graph_.inputs()) step_.push_back({"batch/" + name, input});
    fg::Program program = ready();
    std::map<std::string, fg::Array> arrays;
    const auto keep_weights = [&](const std::string& prefix) {
      for (const fg::Role role : {fg::Role::parameter, fg::Role::buffer}) {
        for (const std::string& name : graph_.weights().names(role))
          arrays[prefix + name] = graph_.weights()[name].clone();
      }
    };
    keep_weights("before/");
    const fg::Results& results = program();
    for (const auto& output : step_) arrays[output.name] = results[output.name].clone();
    program.run(2);
    keep_weights("after/");
    std::vector<fg::training::TensorView> views;
    views.reserve(arrays.size());
    for (const auto& [name, array] : arrays)
      views.push_back({name, array.type(), array.bytes().data()});
    fg::training::write_safetensors(file, views);
  }

 private:
  fg::Program ready() {
    fg::Program program = fg::compile(step_);
    example_.feed(program, random_);
    return program;
  }

  fg::Graph graph_;
  gallery::Example example_;
  fg::Outputs step_;
  std::mt19937 random_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, decltype(&gallery::gru)> examples{
      {"batch_norm", gallery::batch_norm},
      {"wavenet", gallery::wavenet},
      {"gru", gallery::gru},
      {"convolution", gallery::convolution},
      {"llama", gallery::llama},
      {"regression", gallery::regression},
      {"optimizer", gallery::optimizer}};
  const std::map<std::string, decltype(&Session::train)> actions{{"train", &Session::train},
                                                                 {"time", &Session::time},
                                                                 {"kernels", &Session::kernels},
                                                                 {"inspect", &Session::inspect},
                                                                 {"record", &Session::record}};
  if (argc != 6 || !examples.contains(argv[1]) || !actions.contains(argv[4])) fg::fail("{}", usage);
  Session session(examples.at(argv[1]), {number<int>(argv[2]), number<int>(argv[3])});
  (session.*actions.at(argv[4]))(argv[5]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
