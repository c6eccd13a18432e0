#include "training/descent.h"

#include <algorithm>
#include <ranges>

#include "frontend/ops.h"
#include "frontend/optimize.h"
#include "frontend/random.h"
#include "training/blame.h"
#include "training/buckets.h"

namespace fg::training {
namespace {

constexpr const char* average_loss = "run.average_loss";
constexpr const char* average_rate = "run.average_rate";

Optimizer optimizer_of(const Settings& settings) {
  const bool is_sgd = settings.text("optimizer") == "sgd";
  const double lr = settings.has("lr") ? settings.real("lr") : is_sgd ? Sgd().lr : AdamW().lr;
  const double decay = settings.real("weight-decay");
  if (is_sgd) return Sgd{.lr = lr, .weight_decay = decay};
  return AdamW{.lr = lr, .beta2 = settings.real("beta2"), .weight_decay = decay};
}

Schedule schedule_of(const Settings& settings) {
  const std::string& name = settings.text("schedule");
  if (name == "step") return schedule::step();
  if (name == "cosine") return schedule::cosine();
  if (name == "inverse") return schedule::inverse(settings.real("decay-rate"));
  return schedule::constant();
}

/// The examples of one pass through the graph: a batch, or a part of one when accumulating.
Tensor draw_indices(const Graph& graph, const Settings& settings, int64_t examples) {
  const int64_t batch = settings.integer("batch"), parts = settings.integer("accumulate");
  if (batch % parts != 0) fail("--accumulate {} does not divide --batch {}", parts, batch);
  const int64_t size = batch / parts;
  if (!settings.flag("in-order")) return randint(graph, examples, {size});
  return ((graph.step() * size + graph.arange(size)) % examples).to(i32);
}

/// Each name in the list is a parameter's, or the part of some before a dot.
void freeze_parameters(Weights& weights, const std::string& list) {
  for (const auto part : std::views::split(list, ',')) {
    const std::string name(part.begin(), part.end());
    bool found = false;
    for (const std::string& parameter : weights.names(Role::parameter)) {
      if (parameter != name && !parameter.starts_with(name + ".")) continue;
      weights.freeze(parameter);
      found = true;
    }
    if (!found) fail("--freeze names '{}', but the model has no such parameter", name);
  }
}

/// The plain mean at first, and then a moving one over a fiftieth of the run.
void keep_average(const Tensor& loss, const Settings& settings) {
  const Graph graph = loss.graph();
  const float window = std::clamp(settings.integer("steps") / 50.0, 1.0, 1000.0);
  const Tensor least = graph.setting(average_rate, 1 / (window * settings.integer("accumulate")));
  const Tensor average = graph.state(average_loss, f32, {}, init::zeros(), Role::optimizer);
  graph.update(average, average + (loss - average) * maximum(1 / (graph.step() + 1), least));
}

/// Has a program for each bucket of the data, all over one set of weights.
class GradientDescent : public Learner {
 public:
  GradientDescent(Network& network, const Dataset& data)
      : network_(network), data_(data), parts_(network.settings().integer("accumulate")) {
    // Tracing sets the rates, so all of it is done now. Compiling can wait.
    const auto add = [&](const Dataset& bucket) {
      graphs_.push_back(trace_descent(network, bucket));
      sizes_.push_back(bucket.examples(network.settings(), Phase::training));
    };
    if (!network.settings().flag("in-order")) {
      for (const auto& bucket : data.buckets()) add(*bucket);
    }
    if (graphs_.empty()) add(data);
    choose_program();
  }

  int64_t steps() const override { return network_.settings().integer("steps"); }

  int64_t targets_per_step() const override {
    const Settings& settings = network_.settings();
    return settings.integer("batch") * data_.targets() / data_.examples(settings, Phase::scoring);
  }

  int64_t exchanged_bytes() const override { return program_->exchanged_bytes() * parts_; }

  void resume(const Checkpoint& checkpoint) override {
    // What a step does not update is a setting, and may have been changed since.
    const ir::Graph& graph = program_->graph();
    for (const ir::Update& update : graph.updates) {
      const std::string& name = graph[update.state].text;
      if (network_.weights().role(name) != Role::optimizer) continue;
      checkpoint.read(name, network_.weights()[name]);
    }
  }

  void advance(int64_t steps) override {
    const int64_t at_once = graphs_.size() == 1 ? steps : 1;
    for (; steps > 0; steps -= at_once) choose_program().run(at_once * parts_);
  }

  Record metrics() const override {
    return {{"loss", double{network_.weights()[average_loss].item()}},
            {"lr", double{program_->results()["lr"].item()}}};
  }

  std::optional<std::string> advance_or_blame() override {
    Program& program = choose_program();
    Blame& blame = blames_.try_emplace(&program, program).first->second;
    for (int64_t part = 0; part < parts_; ++part) {
      if (std::optional<std::string> op = blame.find_origin()) return op;
      program.run(1);
    }
    return std::nullopt;
  }

 private:
  /// The one for the next step.
  Program& choose_program() {
    const Settings& settings = network_.settings();
    const int64_t step = network_.weights()[setting::step].item<int64_t>() / parts_;
    const size_t bucket = bucket_of_step(sizes_, settings.integer("seed"), step);
    if (!programs_.contains(bucket)) {
      programs_.emplace(bucket, compile(graphs_[bucket], split_options(settings)));
    }
    program_ = &programs_.at(bucket);
    return *program_;
  }

  Network& network_;
  const Dataset& data_;
  int64_t parts_;
  std::vector<Outputs> graphs_;
  std::vector<int64_t> sizes_;
  std::map<size_t, Program> programs_;
  Program* program_ = nullptr;  // of the last step
  std::map<const Program*, Blame> blames_;
};

}  // namespace

Options descent_options() {
  using namespace option;
  return {
      count("steps", "Updates to make; turns early stopping off")
          .at_least(1)
          .or_else(2000)
          .adjustable(),
      size("batch", "Examples for each update").or_else(32),
      size("accumulate", "Compute each batch in N parts, to save memory")
          .between(1, 1000)
          .or_else(1),
      choice("optimizer", "The rule of descent", {"adamw", "sgd"}),
      real("lr", "The highest learning rate").adjustable(),
      fraction("beta2", "AdamW's memory of squared gradients").or_else(0.999).adjustable(),
      real("weight-decay", "Shrink matrices by lr times this, each step").or_else(0.0).adjustable(),
      real("clip", "Limit on the gradient's norm; 0 is off").or_else(0.0).adjustable(),
      choice("schedule", "How the rate falls", {"cosine", "constant", "step", "inverse"})
          .adjustable(),
      count("warmup", "Steps over which the rate rises").adjustable(),
      real("decay-rate", "r in the inverse schedule, lr / (1 + r t)").or_else(1e-4).adjustable(),
      choice("init", "Normal draws every weight from N(0, 1)", {"scaled", "normal"}),
      count("seed", "Decides the first weights, batches and dropout").or_else(0),
      flag("in-order", "Take the examples in order, not at random"),
      text("freeze", "Parameters not to train, separated by commas"),
      text("from", "Fine-tune this run or Hugging Face folder"),
      text("weights", "Start from this safetensors file"),
  };
}

Option smoothing_option() {
  return option::fraction("label-smoothing", "The share of each target that goes to all classes")
      .or_else(0.0)
      .adjustable();
}

Outputs descend(const Losses& losses, const Settings& settings) {
  Tensor loss = losses.mean();
  if (losses.penalty.defined()) loss += losses.penalty;

  if (settings.has("freeze")) freeze_parameters(loss.graph().weights(), settings.text("freeze"));
  if (settings.has("freeze") && loss.graph().trainable().empty()) {
    fail("--freeze {} leaves nothing to train", settings.text("freeze"));
  }
  keep_average(loss, settings);
  const int64_t steps = settings.integer("steps");
  return minimize(loss, optimizer_of(settings),
                  {.schedule = schedule_of(settings),
                   .steps = steps,
                   .warmup = settings.has("warmup") ? settings.integer("warmup")
                                                    : std::min<int64_t>(100, steps / 20),
                   .clip = settings.real("clip"),
                   .accumulate = settings.integer("accumulate"),
                   .weight = losses.counted.defined() ? sum(losses.counted) : Tensor()});
}

Outputs trace_descent(Network& network, const Dataset& data) {
  const Settings& settings = network.settings();
  return network.trace([&](const Graph& graph) {
    const Tensor indices = draw_indices(graph, settings, data.examples(settings, Phase::training));
    return descend(data.trace(as_batch(indices), settings, Phase::training), settings);
  });
}

Settings steady_descent(const Trained& trained) {
  const Options& options = trained.model->objective.learning_options;
  if (!find_option(options, "optimizer")) {
    fail("{} is not trained by gradient descent, so it has no graph", trained.model->name);
  }
  // Another tool's folder does not say how it was trained, and its model may be large.
  Settings recorded = trained.recorded;
  recorded.suggest("batch", 1);
  Settings settings = resolve(options, {{"schedule", "constant"}, {"warmup", 0}}, recorded);
  settings.set("lr", optimizer_of(settings).lr);
  settings.update(trained.settings);
  return settings;
}

std::unique_ptr<Learner> make_descent(Network& network, const Dataset& data) {
  return std::make_unique<GradientDescent>(network, data);
}

}  // namespace fg::training
