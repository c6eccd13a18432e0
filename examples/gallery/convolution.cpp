// Two one-dimensional convolutions that tell the pitch of a noisy tone on four channels.
#include <cmath>

#include "gallery.h"

gallery::Example gallery::convolution(const fg::Graph& g, Size size) {
  constexpr int channels = 4, samples = 64, pitches = 10;
  const fg::Module net(g);
  auto x = g.input("sound", fg::f32, {size.batch, channels, samples});
  x = relu((net / "first").conv1d(x, size.width, 5, {.padding = 2}));
  x = relu((net / "second").conv1d(x, size.width, 3, {.stride = 2, .padding = 1}));
  auto logits = (net / "output").linear(mean(x, -1), pitches);
  auto loss = cross_entropy(logits, g.input("pitch", fg::i32, {size.batch}));

  const auto tones = [=](fg::Program& program, std::mt19937& random) {
    std::normal_distribution<float> noise(0, 0.2);
    std::vector<int> pitch(size.batch);
    std::vector<float> sound;
    for (int& note : pitch) {
      note = std::uniform_int_distribution(0, pitches - 1)(random);
      for (int i = 0; i < channels * samples; ++i)
        sound.push_back(std::sin(0.25F * static_cast<float>((note + 1) * i)) + noise(random));
    }
    program.feed("sound", sound);
    program.feed("pitch", pitch);
  };
  return {loss, fg::AdamW{.lr = 3e-3}, tones};
}
