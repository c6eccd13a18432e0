#include "training/task.h"

#include <algorithm>
#include <numeric>

#include "frontend/ops.h"
#include "training/stages.h"

namespace fg::training {
namespace {

/// Enough rows to keep the kernels busy, and few enough that their logits stay small.
constexpr int64_t scored_at_once = 1024;

Outputs trace_scoring(const Graph& graph, const Dataset& data, const Settings& settings,
                      int64_t batch) {
  const Losses losses = data.trace(graph.input("indices", i32, {batch}), settings, Phase::scoring);
  Outputs outputs = {{"losses", losses.each}, {"counted", losses.counted_mask()}};
  if (losses.correct.defined()) outputs.push_back({"correct", losses.correct});
  return outputs;
}

}  // namespace

Tensor Losses::counted_mask() const {
  return (counted.defined() ? counted : each.graph().ones({}, boolean)).expand(each.shape());
}

Tensor Losses::mean() const {
  if (!counted.defined()) return fg::mean(each);
  return sum(where(counted, each, 0.0)) / maximum(sum(counted).to(f32), 1.0);
}

int64_t Dataset::examples_within(int64_t limit, const Settings& settings) const {
  const int64_t all = examples(settings, Phase::scoring);
  return limit >= targets() ? all : 1 + all * limit / targets();
}

std::unique_ptr<Learner> Task::learner(Network& network, const Splits& data) const {
  return make_stages(network, preparations(data, network.settings()), *data.train);
}

Evaluation Task::evaluate(Network& network, const Dataset& data, int64_t limit) const {
  const Settings& settings = network.settings();
  const int64_t examples = data.examples(settings, Phase::scoring);
  const int64_t chosen = data.examples_within(limit, settings);
  const auto tracer = [&](int64_t batch) {
    return [&, batch](const Graph& graph) { return trace_scoring(graph, data, settings, batch); };
  };
  const Outputs one = network.trace(tracer(1));
  const int64_t width = one.front().tensor.numel();
  const bool has_accuracy = one.back().name == "correct";
  const CompileOptions options = split_options(settings);
  const int64_t sharers = options.parallel == Parallel::data ? runtime::world()->count() : 1;
  const int64_t share = std::clamp<int64_t>(scored_at_once / width, 1, data.most_scored_at_once());
  const int64_t batch = std::min(share * sharers, examples);
  Program& program = network.program("score " + data.name(), tracer(batch), options);

  std::vector<float> losses;
  double correct = 0;
  std::vector<int32_t> indices(batch);
  for (int64_t first = 0; first < chosen; first += batch) {
    const int64_t rows = std::min(batch, chosen - first);
    for (int64_t row = 0; row < rows; ++row) indices[row] = (first + row) * examples / chosen;
    const Results& results = program({{"indices", indices}});
    const std::span<const float> each = results["losses"].span();
    const std::span<const uint8_t> counted = results["counted"].span<uint8_t>();
    for (int64_t i = 0; i < rows * width; ++i) {
      if (counted[i] == 0) continue;
      losses.push_back(each[i]);
      if (has_accuracy) correct += results["correct"].span<uint8_t>()[i];
    }
  }
  Evaluation evaluation = summarize(std::move(losses));
  if (has_accuracy) evaluation.measures.set("accuracy", correct / evaluation.losses.size());
  return evaluation;
}

List Task::sample(Network& /*network*/, const Settings& /*settings*/,
                  const Stream& /*stream*/) const {
  return {};
}

List Task::predict(Network& /*network*/, const List& /*arguments*/,
                   const Settings& /*settings*/) const {
  fail("this kind of model takes no input to predict from: `sample` generates with it");
}

Shipment Task::ship(Network& /*network*/, const std::string& /*name*/,
                    const std::vector<std::string>& /*functions*/) const {
  fail(
      "only models of the next token can be exported: an object file could not read this one's "
      "inputs");
}

Evaluation Task::summarize(std::vector<float> losses) const {
  const double mean = std::accumulate(losses.begin(), losses.end(), 0.0) / losses.size();
  return {std::move(losses), {{"loss", mean}}};
}

}  // namespace fg::training
