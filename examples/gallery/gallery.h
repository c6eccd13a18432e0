// Models that the command does not have, each in a file of its own and in the public DSL alone.
#pragma once

#include <fusegrad/fusegrad.h>

#include <functional>
#include <random>

namespace gallery {

struct Size {
  int64_t width, batch;
};

/// Gives a program its next batch.
using Feeder = std::function<void(fg::Program& program, std::mt19937& random)>;

struct Example {
  fg::Tensor loss;
  fg::Optimizer optimizer;
  Feeder feed;
};

/// A space and the letters from a to z.
inline constexpr int64_t letters = 27;

/// Fills the input "text", of [batch, length], with stretches of English.
Feeder english(const fg::Tensor& text);

Example batch_norm(const fg::Graph& g, Size size);
Example wavenet(const fg::Graph& g, Size size);
Example gru(const fg::Graph& g, Size size);
Example convolution(const fg::Graph& g, Size size);
Example llama(const fg::Graph& g, Size size);
Example regression(const fg::Graph& g, Size size);
Example optimizer(const fg::Graph& g, Size size);

}  // namespace gallery
