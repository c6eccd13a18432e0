// What a language model offers to a program that embeds it.
#include "frontend/c_header.h"
#include "frontend/ops.h"
#include "training/descent.h"
#include "training/language/generate.h"

namespace fg::training {
namespace {

constexpr std::string_view draw_source =
#include "training/language/draw_in_c.h.inc"
    ;
constexpr std::string_view sampler_source =
#include "training/language/sampler.h.in.inc"
    ;

std::string replaced(std::string text, std::string_view mark, std::string_view by) {
  for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += by.size()) {
    text.replace(at, mark.size(), by);
  }
  return text;
}

std::string vocabulary_in_c(const Tokenizer& tokenizer, const std::string& name) {
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  std::string spellings;
  for (int32_t id = 0; id < vocabulary.size(); ++id) {
    const std::string_view text = id == vocabulary.boundary() ? "" : tokenizer.spelling(id);
    spellings += (id % 8 == 0 ? "\n      " : " ") + c_string(text) + ",";
  }
  return fmt::format(R"(
#define {1}_TOKENS {2}
/* The token that opens and ends an item, or -1 in running text. */
#define {1}_BOUNDARY ({3})
/* What a sample comes after. */
#define {1}_OPENING {4}
/* What stands between two tokens. */
#define {1}_SEPARATOR "{5}"

/* A token's bytes, in UTF-8. */
static inline const char* {0}_spelling(int32_t token) {{
  static const char* const spellings[] = {{{6}
  }};
  return token >= 0 && token < {1}_TOKENS ? spellings[token] : "";
}}
)",
                     name, upper_case(name), vocabulary.size(), vocabulary.boundary().value_or(-1),
                     opening_token(vocabulary), vocabulary.kind == TokenKind::word ? " " : "",
                     spellings);
}

}  // namespace

Shipment TracedTask::ship(Network& network, const std::string& name,
                          const std::vector<std::string>& functions) const {
  const Settings& settings = network.settings();
  const auto batch_of_ids = [&](const Graph& graph, int64_t rows, bool training) {
    const Tensor ids = graph.input("ids", i32, {rows, context_of(settings)});
    return Tokens{ids, vocabulary_size(), settings, training};
  };
  const auto forward = [&](const Graph& graph) {
    return Outputs{{"logits", apply(batch_of_ids(graph, settings.integer("batch"), false)).logits}};
  };
  const auto train = [&](const Graph& graph) {
    const Prediction prediction = apply(batch_of_ids(graph, settings.integer("batch"), true));
    const Shape& shape = prediction.logits.shape();
    const Tensor targets = graph.input("targets", i32, {shape.begin(), shape.end() - 1});
    const Tensor counted = targets != -1;
    Losses losses = token_losses(prediction, where(counted, targets, 0), vocabulary_size(),
                                 training_loss(), settings);
    losses.counted = counted;
    return descend(losses, settings);
  };
  int64_t positions = 0;
  const auto decode = [&](const Graph& graph) {
    const Decoding decoding =
        decode_one({graph.input("token", i32, {}).reshape({1, 1}), vocabulary_size(), settings},
                   graph.input("position", i32, {}));
    positions = decoding.positions;
    return Outputs{{"logits", decoding.logits.flatten()}};
  };

  const std::map<std::string, Network::Tracer> tracers = {
      {"decode", decode}, {"forward", forward}, {"train", train}};
  Shipment shipment{.appendix = vocabulary_in_c(*tokenizer(), name)};
  shipment.appendix += fmt::format(
      "\n/* The ids of forward and train are [batch, context]. */\n"
      "#define {0}_BATCH {1}\n#define {0}_CONTEXT {2}\n",
      upper_case(name), settings.integer("batch"), context_of(settings));
  for (const std::string& function : functions) {
    if (!tracers.contains(function)) {
      fail("--functions has '{}': choose among decode, forward and train", function);
    }
    shipment.functions.emplace_back(function, network.trace(tracers.at(function)));
  }
  if (positions == 0) return shipment;
  shipment.appendix += fmt::format(
      "\n/* decode takes positions from 0 up to this, in order. 0 starts anew. */\n"
      "#define {}_POSITIONS INT64_C({})\n\n{}",
      upper_case(name), positions, draw_source);
  shipment.appendix +=
      replaced(replaced(std::string(sampler_source), "@name@", name), "@NAME@", upper_case(name));
  return shipment;
}

}  // namespace fg::training
