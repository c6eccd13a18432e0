#include "models/senses.h"

#include <algorithm>

#include "frontend/random.h"
#include "ir/rounding.h"

namespace fg::models {
namespace {

constexpr int64_t stem_width = 24;
/// Each attends to every other, so a step with more would take hours.
constexpr int64_t most_input_tokens = 16'384;

/// A number from -most to most for each example of x, as [batch, 1, 1].
Tensor jitter(const Tensor& x, double most) {
  return (2 * rand(x.graph(), {x.size(0), 1, 1}) - 1) * most;
}

/// Reads x of [batch, rows, columns, channels] between its elements, at places of [batch, rows,
/// columns]. Its edges go on for ever.
Tensor read_between(const Tensor& x, const Tensor& rows, const Tensor& columns) {
  const auto blend = [](const Tensor& places, int64_t size, const auto& read) {
    const Tensor inside = clamp(places, 0, size - 1), below = inside.to(i32);
    const Tensor low = read(below), high = read(minimum(below + 1, size - 1));
    return lerp(low, high, (inside - below).unsqueeze(-1));
  };
  return blend(rows, x.size(1), [&](const Tensor& row) {
    return blend(columns, x.size(2), [&](const Tensor& column) {
      const Tensor ids = (row * x.size(2) + column).unsqueeze(-1).expand(x.shape());
      return take_along_axis(x.flatten(1, 2), ids.flatten(1, 2), 1).reshape(x.shape());
    });
  });
}

Tensor warp_pictures(const Tensor& x, double strength) {
  const double middle = (x.size(1) - 1) / 2.0, shift = 0.07 * strength * x.size(1);
  const Tensor across = x.graph().arange(x.size(1)) - middle, down = across.unsqueeze(1);
  const Tensor angle = jitter(x, 0.2 * strength), scale = exp(jitter(x, 0.12 * strength));
  const Tensor c = scale * cos(angle), s = scale * sin(angle);
  const Tensor rows = c * down + s * across + (middle + jitter(x, shift));
  return read_between(x, rows, c * across - s * down + (middle + jitter(x, shift)));
}

/// Silences one random stretch of each spectrogram, of up to this share of an axis.
Tensor hide_stretch(const Tensor& levels, int axis, double share) {
  const Tensor places = levels.graph().iota(levels.shape(), axis) / levels.size(axis);
  const Tensor distance = abs(places - (0.5 + jitter(levels, 0.5)));
  return where(distance < abs(jitter(levels, share / 2)), 0, levels);
}

void suggest_patch(Settings& settings, int64_t patch, int64_t most) {
  settings.suggest("patch", std::min(patch, most));
  if (settings.integer("patch") > most) {
    fail("--patch {} is more than the {} that an input has", settings.integer("patch"), most);
  }
}

double augmentation(const Input& input) {
  return input.training ? input.settings.real("augment") : 0;
}

}  // namespace

Options sense_options() {
  return {
      option::size("patch", "The pixels along a token's side, or the frames of sound in a token"),
      option::real("augment", "How much training distorts its inputs; 0 is not at all")
          .between(0, 4)
          .or_else(1.0)
          .adjustable(),
  };
}

void suggest_picture_patch(Settings& settings, const DataSize& data) {
  const int64_t size = data.input.front();
  suggest_patch(settings, 2 * ir::ceil_divide(size, 2 * std::clamp<int64_t>(size / 8, 4, 14)),
                size);
}

void suggest_sound_patch(Settings& settings, const DataSize& data) {
  const int64_t frames = data.input.front();
  suggest_patch(settings, std::clamp<int64_t>(frames / 64, 4, 16), frames);
}

Tensor to_patches(const Tensor& x, int64_t side) {
  const int64_t rows = ir::ceil_divide(x.size(1), side), columns = ir::ceil_divide(x.size(2), side);
  const Tensor whole = pad(pad(x, 1, 0, rows * side - x.size(1)), 2, 0, columns * side - x.size(2));
  return whole.reshape({x.size(0), rows, side, columns, -1}).transpose(2, 3).flatten(3);
}

Tensor from_patches(const Tensor& patches, int64_t side, const Shape& shape) {
  const int64_t rows = ir::ceil_divide(shape[1], side), columns = ir::ceil_divide(shape[2], side);
  return patches.reshape({shape[0], rows, columns, side, -1})
      .transpose(2, 3)
      .reshape({shape[0], rows * side, columns * side, -1})
      .slice(1, 0, shape[1])
      .slice(2, 0, shape[2]);
}

Tensor square_windows(const Tensor& x, int64_t side, const WindowOptions& options) {
  return unfold(unfold(x, 1, side, options), 2, side, options).flatten(3);
}

Tensor to_moments(const Tensor& x, int64_t count) {
  const int64_t moments = ir::ceil_divide(x.size(1), count);
  return pad(x, 1, 0, moments * count - x.size(1)).reshape({x.size(0), moments, -1});
}

Tensor with_positions(const Module& module, const Tensor& x) {
  if (x.size(1) > most_input_tokens) {
    fail("an input makes {} tokens, and the limit is {}: give a larger --patch", x.size(1),
         most_input_tokens);
  }
  return x + (module / "wpe").weight({x.size(1), x.size(2)}, init::normal(1));
}

Tensor warp_sounds(const Tensor& levels, double strength) {
  const Graph graph = levels.graph();
  const Tensor pace = exp(jitter(levels, 0.3 * strength));
  const Tensor frames =
      graph.arange(levels.size(1)).unsqueeze(1) * pace + jitter(levels, 6 * strength);
  const Tensor bands = graph.arange(levels.size(2)) * exp(jitter(levels, 0.09 * strength));
  const Tensor warped = read_between(levels.unsqueeze(-1), frames, bands).squeeze(-1);
  return where(frames < 0, 0, warped);
}

Tensor picture_tokens(const Module& module, const Input& pictures) {
  const Settings& settings = pictures.settings;
  const double strength = augmentation(pictures);
  const Tensor x = strength > 0 ? warp_pictures(pictures.values, strength) : pictures.values;
  // Neither a picture's brightness nor its contrast should matter.
  const Tensor even = layer_norm(x.flatten(1), {}, {}, 1e-3).reshape(x.shape());
  // A small convolution first makes up for much data (Xiao et al., 2021).
  const int64_t patch = settings.integer("patch"), stride = patch % 2 == 0 ? 2 : 1;
  const Tensor windows = square_windows(even, stride + 4, {.stride = stride, .padding = 2});
  const Tensor edges = gelu_tanh((module / "stem").linear(windows, stem_width));
  const Tensor patches = to_patches(edges, patch / stride).flatten(1, 2);
  return with_positions(module, (module / "patch").linear(patches, settings.integer("embedding")));
}

Tensor sound_tokens(const Module& module, const Input& sounds) {
  const int64_t width = sounds.settings.integer("embedding");
  const int64_t patch = sounds.settings.integer("patch");
  Tensor x = sounds.values;
  if (const double strength = augmentation(sounds); strength > 0) {
    x = hide_stretch(warp_sounds(x, strength), 1, 0.18 * strength);
    x = hide_stretch(x, 2, 0.22 * strength);
  }
  x = (module / "patch").linear(4 * to_moments(x, patch) - 1, width);
  // Each token also hears its neighbours, wherever in the clip they are.
  x = (module / "near").conv1d(gelu_tanh(x).transpose(), width, 3, {.padding = 1}).transpose();
  return with_positions(module, x);
}

}  // namespace fg::models
