#include "training/media/speech.h"

#include <cmath>

#include "frontend/nn.h"
#include "training/language/draw.h"
#include "training/language/sentences.h"
#include "training/language/sequences.h"
#include "training/media/generative_task.h"
#include "training/media/sources.h"
#include "training/writing/writer.h"

namespace fg::training {
namespace {

constexpr int64_t digit_values = 2 * largest_speech_code + 1;
/// More than a classifier needs, so that the voice keeps some of its pitch.
constexpr int64_t speech_bands = 64;

/// Token 0 only opens a sound. None ends it, as silence has tokens too.
int64_t speech_tokens(const Shape& codes) {
  return 1 + std::llround(std::pow(digit_values, codes.back()));
}

Tensor tokens_of(const Tensor& codes) {
  Tensor number = codes.graph().zeros({}, i32);
  for (const Tensor& digit : unbind((codes + largest_speech_code + 0.5).to(i32), -1)) {
    number = number * digit_values + digit;
  }
  // Codes that diverged must show in the loss, and not as ids out of range.
  return clamp(number + 1, 1, speech_tokens(codes.shape()) - 1);
}

void spell_token(int32_t token, std::span<float> code) {
  int64_t number = token - 1;
  for (auto digit = code.rbegin(); digit != code.rend(); ++digit, number /= digit_values) {
    *digit = number % digit_values - largest_speech_code;
  }
}

/// Letters, so that a word that training never saw can still be tried.
InputKind spelled_texts() {
  InputKind kind = sentences();
  for (Option& option : kind.options) {
    if (option.name == "tokens") option = option.or_else("char");
  }
  return kind;
}

class SpeechTask : public GenerativeTask {
 public:
  SpeechTask(Codec codec, WritingModel speaker, const std::optional<Record>& vocabulary)
      : GenerativeTask(sound_inputs(speech_bands), spelled_texts(), std::move(codec), 1,
                       vocabulary),
        speaker_(std::move(speaker)) {}

 private:
  /// The mean over each sound's tokens.
  Losses losses(const PairBatch& batch) const override {
    const Input& text = batch.second;
    const Tensor codes = codes_of(batch.first), tokens = tokens_of(codes);
    const Tokens before{pad(tokens, 1, 1, 0).slice(1, 0, -1), speech_tokens(codes.shape()),
                        text.settings, text.training};
    const Tensor logits = speaker_({whole_sequence(before), text, keep_nothing});
    return {mean(cross_entropy(logits, tokens, {.reduction = Reduction::none}), 1)};
  }

  Maker maker(Network& network, const Inputs& prompts, const Shape& shape,
              const Settings& settings) const override {
    const int64_t vocabulary = speech_tokens(shape), time = shape[1], digits = shape[2];
    const auto writer =
        std::make_shared<Writer>(network, speaker_, prompts, Writer::Sizes{vocabulary, time});
    const DrawRule rule{settings.real("temperature")};
    const uint64_t seed = settings.integer("seed");
    return [=](std::span<const int32_t> indices) {
      Array codes(Type{f32, shape});
      const Extend extend = writer->start(indices);
      std::vector<int32_t> tokens(indices.size());
      for (int64_t at = 0; at < time; ++at) {
        const std::span<const float> logits = extend({}, tokens);
        for (size_t row = 0; row < tokens.size(); ++row) {
          tokens[row] = 1 + draw_token(logits.subspan(row * vocabulary + 1, vocabulary - 1), rule,
                                       uniform_draw(seed, indices[row], at));
          spell_token(tokens[row], codes.span().subspan((row * time + at) * digits, digits));
        }
      }
      return codes;
    };
  }

  WritingModel speaker_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective speech(Codec codec, WritingModel speaker) {
  const Option temperature =
      option::real("temperature", "Divides the logits; 0 takes the likeliest token");
  return training::generative_objective(
      sound_inputs(), training::spelled_texts(), {temperature.or_else(0.6)},
      [codec = std::move(codec),
       speaker = std::move(speaker)](const std::optional<Record>& vocabulary) {
        return std::make_unique<training::SpeechTask>(codec, speaker, vocabulary);
      });
}

}  // namespace fg
