#include "training/language/generate.h"

#include <algorithm>

#include "training/language/draw.h"

namespace fg::training {
namespace {

constexpr int64_t most_samples_at_once = 16;

/// One sample's text, which the stream gets as soon as all earlier samples are complete.
struct Draft {
  Decoder decoder;
  std::string text;
  size_t streamed = 0;
  bool complete = false;
};

class Generator {
 public:
  Generator(const Tokenizer& tokenizer, const Settings& settings, const Stream& stream)
      : tokenizer_(tokenizer),
        stream_(stream),
        boundary_(tokenizer.vocabulary().boundary()),
        prompt_(tokenizer.encode_prompt(settings.text("prompt"))),
        count_(settings.has("count") ? settings.integer("count")
               : boundary_           ? 10
                                     : 1),
        length_(settings.integer("length")),
        seed_(settings.integer("seed")),
        rule_{settings.real("temperature"), settings.integer("top-k"), settings.real("top-p")} {}

  Workload workload() const {
    return {std::min(count_, most_samples_at_once), std::ssize(prompt_) + length_,
            opening_token(tokenizer_.vocabulary())};
  }

  List run(Predictor& predictor, const Workload& work) {
    std::vector<int32_t> start = prompt_;
    if (boundary_ || start.empty()) start.insert(start.begin(), work.padding);
    while (std::ssize(samples_) < count_) run_batch(predictor, Histories(work.batch, start));
    return std::move(samples_);
  }

 private:
  void run_batch(Predictor& predictor, Histories histories) {
    const int64_t first = std::ssize(samples_), classes = tokenizer_.vocabulary().size();
    Draft start{Decoder(tokenizer_)};
    for (const int32_t token : prompt_) start.text += start.decoder.push(token);
    std::vector<Draft> drafts(std::min(std::ssize(histories), count_ - first), start);

    for (int64_t position = 0; std::ssize(samples_) < first + std::ssize(drafts); ++position) {
      const std::span<const float> logits = predictor.next(histories);
      for (int64_t row = 0; row < std::ssize(histories); ++row) {
        int32_t token = 0;
        if (row < std::ssize(drafts) && !drafts[row].complete) {
          token = draw_token(logits.subspan(row * classes, classes), rule_,
                             uniform_draw(seed_, first + row, position));
          extend(drafts[row], token, position + 1 == length_);
        }
        histories[row].push_back(token);
      }
      publish(std::span(drafts).subspan(samples_.size() - first));
    }
  }

  void extend(Draft& draft, int32_t token, bool is_last) const {
    draft.text += draft.decoder.push(token);
    draft.complete = is_last || token == boundary_;
    if (draft.complete) draft.text += draft.decoder.finish();
  }

  void publish(std::span<Draft> drafts) {
    for (Draft& draft : drafts) {
      stream_(std::string_view(draft.text).substr(draft.streamed));
      draft.streamed = draft.text.size();
      if (!draft.complete) return;
      samples_.emplace_back(std::move(draft.text));
      stream_(boundary_ || std::ssize(samples_) == count_ ? "\n" : "\n---\n");
    }
  }

  const Tokenizer& tokenizer_;
  const Stream& stream_;
  std::optional<int32_t> boundary_;
  std::vector<int32_t> prompt_;
  int64_t count_, length_, seed_;
  DrawRule rule_;
  List samples_;
};

}  // namespace

int32_t opening_token(const Vocabulary& vocabulary) {
  if (vocabulary.boundary()) return *vocabulary.boundary();
  for (const char* name : {"<|endoftext|>", "\n", "."}) {
    const auto token = std::ranges::find(vocabulary.tokens, name);
    if (token != vocabulary.tokens.end()) return token - vocabulary.tokens.begin();
  }
  return 0;
}

Options generation_options() {
  using namespace option;
  return {
      size("count", "Samples to draw; by default ten items, one text, or some for each label"),
      size("length", "The most tokens to add to the prompt").or_else(200),
      text("prompt", "What every text starts with, or what to draw or to say").or_else(""),
      real("temperature", "Divides the logits; 0 takes the likeliest token").or_else(1.0),
      count("top-k", "Draw from the N likeliest tokens; 0 is all").or_else(0),
      real("top-p", "Draw from the likeliest that make up this share").between(0, 1).or_else(1.0),
      count("seed", "The same seed gives the same samples").or_else(0),
  };
}

List generate(const Tokenizer& tokenizer, const Settings& settings, const Stream& stream,
              const std::function<std::unique_ptr<Predictor>(const Workload&)>& make_predictor) {
  Generator generator(tokenizer, settings, stream);
  const Workload work = generator.workload();
  return generator.run(*make_predictor(work), work);
}

}  // namespace fg::training
