// A diffusion transformer (Peebles and Xie, 2023) over the code of a small autoencoder.
#include "frontend/random.h"
#include "ir/rounding.h"
#include "models/defaults.h"
#include "models/models.h"
#include "models/senses.h"
#include "models/transformer.h"
#include "training/media/diffusion.h"

namespace fg::models {
namespace {

constexpr int64_t codec_width = 64;
/// The decoder learns to forgive this much, so that a sample need not be exact.
constexpr double code_noise = 0.15;

/// To [batch, rows, columns, "latent"]: a few numbers for each cell of the picture.
Tensor encode_picture(const Input& in) {
  const Module encoder(in.graph(), "codec.encoder");
  const Tensor cells = to_patches(2 * in.values - 1, in.settings.integer("cell"));
  const Tensor x = gelu_tanh((encoder / "hidden").linear(cells, codec_width));
  return 1.5 * tanh((encoder / "output").linear(x, in.settings.integer("latent")));
}

/// A cell's pixels come from its own code and its eight neighbours', so that no seams show.
Tensor decode_picture(const Input& in, const Shape& shape) {
  const Module decoder(in.graph(), "codec.decoder");
  const int64_t cell = in.settings.integer("cell");
  Tensor x = in.values;
  if (in.training) x += code_noise * randn(in.graph(), x.shape());
  x = square_windows(x, 3, {.padding = 1});
  for (int layer = 0; layer < 2; ++layer) x = gelu_tanh((decoder / layer).linear(x, codec_width));
  return from_patches((decoder / "output").linear(x, cell * cell * shape.back(), 0.1), cell, shape);
}

Tensor dit_velocity(const Noised& in) {
  const Module model(in.graph());
  const Block block(in.settings, in.training, lively_gain);
  const int64_t width = in.settings.integer("embedding"), patch = in.settings.integer("patch");
  const Tensor told = silu((model / "time").linear(sinusoidal(100 * in.time, 32, 100), width) +
                           (model / "class").embedding(in.labels, in.vocabulary + 1, width));

  const Tensor patches = to_patches(in.values, patch).flatten(1, 2);
  Tensor x = with_positions(model, (model / "patch").linear(patches, width));
  for (int64_t layer = 0; layer < block.layers; ++layer) {
    const auto [scale, shift] =
        chunk<2>((model / "condition" / layer).linear(told, 2 * width, 0.2).unsqueeze(1), -1);
    x = block(model / "h" / layer, x * (1 + scale) + shift);
  }
  const Tensor y = (model / "head").linear((model / "ln_f").layer_norm(x), patches.size(2), 0.1);
  return from_patches(y, patch, in.values.shape());
}

void configure_dit(Settings& settings, const DataSize& data) {
  settings.suggest("cell", std::max<int64_t>(4, ir::ceil_divide(data.input.front(), 16)));
  settings.suggest("latent", data.input.back() > 1 ? 8 : 4);
  suggest_blocks(settings, 96, 4);
  settings.suggest("batch", 64);
  suggest_steps(settings, data.items, 60, 2000, 20'000);
  suggest_codec_steps(settings, 1500);
  suggest_block_descent(settings, 0.01);
}

}  // namespace

Model dit() {
  const Options own = {
      option::size("cell", "The pixels along the side of what one code stands for").between(1, 64),
      option::size("latent", "The numbers in a cell's code").between(1, 256),
      option::size("patch", "The cells along a token's side").between(1, 16).or_else(2),
  };
  return {.name = "dit",
          .summary = "A diffusion transformer that draws pictures of a class",
          .options = join({own, transformer_options()}),
          .configure = configure_dit,
          .objective = latent_diffusion({encode_picture, decode_picture}, dit_velocity),
          .head = "class"};
}

}  // namespace fg::models
