#include "training/stages.h"

#include <algorithm>

#include "training/descent.h"

namespace fg::training {
namespace {

/// `setting::step` starts anew in each stage, for its schedule. This one goes on.
constexpr const char* steps_of_all_stages = "run.steps_of_all_stages";

class StagedDescent : public Learner {
 public:
  StagedDescent(Network& network, Stages preparations, const Dataset& data)
      : network_(network), stages_(std::move(preparations)) {
    const int64_t first = steps_of(stages_);
    if (first >= steps_) fail("--steps is {}, and the first stage alone takes {}", steps_, first);
    stages_.push_back({{&data, [](const Dataset* /*borrowed*/) {}}, steps_ - first});
    // Every checkpoint holds the whole model, so all its tensors must exist from the start.
    for (const Stage& stage : stages_) {
      Settings settings = network.settings();
      settings.take("freeze");  // which may name a later stage's
      Network declaring = network.with(settings);
      trace_descent(declaring, *stage.data);
    }
    count_ = network.weights().declare(steps_of_all_stages, {i64, {}}, Role::optimizer);
    enter_stage();
  }

  int64_t steps() const override { return steps_; }
  int64_t targets_per_step() const override { return learner_->targets_per_step(); }
  int64_t exchanged_bytes() const override { return learner_->exchanged_bytes(); }

  void resume(const Checkpoint& checkpoint) override {
    checkpoint.read(steps_of_all_stages, count_);
    if (taken() >= stage_end_) enter_stage();
    learner_->resume(checkpoint);
  }

  void advance(int64_t steps) override {
    while (steps > 0) {
      const int64_t now = std::min(steps, stage_end_ - taken());
      learner_->advance(now);
      count(now);
      steps -= now;
    }
  }

  Record metrics() const override { return metrics_; }

  std::optional<std::string> advance_or_blame() override {
    std::optional<std::string> op = learner_->advance_or_blame();
    if (!op) count(1);
    return op;
  }

 private:
  int64_t& taken() const { return count_.span<int64_t>()[0]; }

  void count(int64_t steps) {
    taken() += steps;
    metrics_ = learner_->metrics();
    metrics_.set("stage", stage_ + 1);
    if (taken() == stage_end_) enter_stage();
  }

  /// Starts the stage of the next step. The last one has no end.
  void enter_stage() {
    stage_ = 0;
    stage_end_ = stages_.front().steps;
    while (stage_ + 1 < stages_.size() && stage_end_ <= taken()) {
      stage_end_ += stages_[++stage_].steps;
    }
    if (stage_ + 1 == stages_.size()) stage_end_ = std::numeric_limits<int64_t>::max();

    learner_.reset();
    forget_descent();
    Settings settings = network_.settings();
    settings.set("steps", stages_[stage_].steps);
    stage_network_.emplace(network_.with(settings));
    learner_ = make_descent(*stage_network_, *stages_[stage_].data);
  }

  void forget_descent() {
    Weights& weights = network_.weights();
    weights.collect();
    for (const std::string& name : weights.names(Role::parameter)) weights.freeze(name, false);
    for (const std::string& name : weights.names(Role::optimizer)) {
      if (name == setting::seed || name == steps_of_all_stages) continue;
      std::ranges::fill(weights[name].bytes(), std::byte{0});
    }
  }

  Network& network_;
  Stages stages_;
  int64_t steps_ = network_.settings().integer("steps");
  Array count_;
  size_t stage_ = 0;
  int64_t stage_end_ = 0;
  std::optional<Network> stage_network_;
  std::unique_ptr<Learner> learner_;
  Record metrics_;  // of the last step, which may have been its stage's last
};

}  // namespace

int64_t steps_of(const Stages& stages) {
  int64_t steps = 0;
  for (const Stage& stage : stages) steps += stage.steps;
  return steps;
}

std::unique_ptr<Learner> make_stages(Network& network, Stages preparations, const Dataset& data) {
  if (preparations.empty()) return make_descent(network, data);
  return std::make_unique<StagedDescent>(network, std::move(preparations), data);
}

Tensor settled(const Tensor& x) {
  for (const auto& [name, parameter] : x.graph().trainable()) x.graph().weights().freeze(name);
  return x;
}

}  // namespace fg::training
