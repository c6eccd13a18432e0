#include "training/media/diffusion.h"

#include <bit>

#include "frontend/ops.h"
#include "frontend/random.h"
#include "training/language/draw.h"
#include "training/media/generative_task.h"
#include "training/media/sources.h"
#include "training/paired/labels.h"

namespace fg::training {
namespace {

constexpr int64_t pictures_of_each_class = 10;
/// The share of examples that are trained without their label, which guidance needs.
constexpr double unlabelled_share = 0.1;
constexpr int64_t scoring_noises = 61;

/// One number for each example, in a shape that broadcasts over x.
Tensor per_example(const Tensor& numbers, const Tensor& x) {
  Shape shape(x.dim(), 1);
  shape.front() = x.size(0);
  return numbers.reshape(shape);
}

/// Scoring gives an example the same noise and time in every run, so that losses compare.
Tensor fixed_noise(const Tensor& indices, Shape shape) {
  shape.front() = scoring_noises;
  const Init fill = [](const Array& array, uint64_t /*key*/) { init::normal()(array, 0); };
  return indices.graph().state("data.noise", f32, shape, fill,
                               Role::data)[indices % scoring_noises];
}

Tensor fixed_time(const Tensor& indices) { return (indices % 100 * 37 % 100 + 0.5) / 100; }

class DiffusionTask : public GenerativeTask {
 public:
  DiffusionTask(Codec codec, Velocity velocity, const std::optional<Record>& vocabulary)
      : GenerativeTask(picture_inputs(), label_inputs(), std::move(codec), pictures_of_each_class,
                       vocabulary),
        velocity_(std::move(velocity)) {}

 private:
  Losses losses(const PairBatch& batch) const override {
    const Graph graph = batch.indices.graph();
    const Tensor codes = codes_of(batch.first);
    Tensor noise, time, labels = batch.second.values;
    if (batch.first.training) {
      noise = randn(graph, codes.shape());
      time = rand(graph, labels.shape());
      labels =
          where(rand(graph, labels.shape()) < unlabelled_share, batch.second.vocabulary, labels);
    } else {
      noise = fixed_noise(batch.indices, codes.shape());
      time = fixed_time(batch.indices);
    }
    const Tensor mixed = lerp(noise, codes, per_example(time, codes));
    const Tensor velocity = velocity_({with_values(batch.second, mixed), time, labels});
    return {mean(square(velocity - (codes - noise)).flatten(1), 1)};
  }

  /// Exaggerates what the label changes (Ho and Salimans, 2022).
  Tensor guided_velocity(const Input& labels, const Tensor& codes, const Tensor& time,
                         const Tensor& guidance) const {
    const Tensor any = labels.graph().full(labels.values.shape(), labels.vocabulary, i32);
    const auto [plain, told] =
        chunk<2>(velocity_({with_values(labels, cat({codes, codes})),
                            time.expand({2 * codes.size(0)}), cat({any, labels.values})}));
    return lerp(plain, told, guidance);
  }

  Maker maker(Network& network, const Inputs& prompts, const Shape& codes,
              const Settings& settings) const override {
    const int64_t steps = settings.integer("denoising-steps");
    Program& move = network.program(new_name(), [&](const Graph& graph) {
      const Input labels = prompts.gather(graph.input("indices", i32, {codes.front()}), 0,
                                          network.settings(), Phase::scoring);
      const Tensor x = graph.input("codes", f32, codes), time = graph.input("time", f32, {});
      const Tensor velocity = guided_velocity(labels, x, time, graph.input("guidance", f32, {}));
      return Outputs{{"codes", x + velocity * graph.input("stride", f32, {})}};
    });
    move.feed("guidance", static_cast<float>(settings.real("guidance")));
    move.feed("stride", 1.0F / steps);

    const uint64_t seed = settings.integer("seed");
    return [&move, codes, steps, seed](std::span<const int32_t> indices) {
      Array x = noise_for(indices, codes, seed);
      for (int64_t step = 0; step < steps; ++step) {
        x = move({{"indices", indices}, {"codes", x}, {"time", 1.0F * step / steps}}).front();
      }
      return x;
    };
  }

  static Array noise_for(std::span<const int32_t> indices, const Shape& shape, uint64_t seed) {
    Array noise(Type{f32, shape});
    const Array row(Type{f32, {noise.type().elements() / shape.front()}});
    auto next = noise.span().begin();
    for (const int32_t index : indices) {
      init::normal()(row, std::bit_cast<uint64_t>(uniform_draw(seed, index, 0)));
      next = std::ranges::copy(row.span(), next).out;
    }
    return noise;
  }

  Velocity velocity_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective latent_diffusion(Codec codec, Velocity velocity) {
  const Options making = {
      option::real("guidance", "How strongly a picture keeps to its label; 1 is as trained")
          .between(0, 100)
          .or_else(2.0),
      option::size("denoising-steps", "From noise to a picture").between(1, 10'000).or_else(24),
  };
  return training::generative_objective(
      picture_inputs(), training::label_inputs(), making,
      [codec = std::move(codec),
       velocity = std::move(velocity)](const std::optional<Record>& vocabulary) {
        return std::make_unique<training::DiffusionTask>(codec, velocity, vocabulary);
      });
}

}  // namespace fg
