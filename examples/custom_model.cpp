// A model with its own layer and its own loss, which gets every subcommand from fg::main:
//   custom_model train gated words.txt --focus 2 -o run && custom_model sample run
#include <fusegrad/command.h>

namespace {

/// A gated linear unit: one half of a product decides how much of the other half passes.
fg::Tensor gated(const std::string& name, const fg::Tensor& x, int64_t outputs) {
  auto weight = x.graph().parameter(name, {x.size(-1), 2 * outputs}, fg::init::kaiming());
  auto halves = chunk(matmul(x, weight), 2, -1);
  return watch(name, halves[0] * sigmoid(halves[1]));  // `report` shows what is watched
}

/// The focal loss (Lin et al., 2017) turns down the tokens that are already predicted well.
fg::Tensor focal_loss(const fg::Tensor& logits, const fg::Tensor& targets,
                      const fg::Settings& settings) {
  auto surprise = cross_entropy(logits, targets, {.reduction = fg::Reduction::none});
  return pow(1 - exp(-surprise), settings.integer("focus")) * surprise;
}

fg::Tensor forward(const fg::Tokens& in) {
  const fg::Graph g = in.graph();
  const int64_t width = in.settings.integer("width");
  auto x = g.parameter("embedding", {in.vocabulary, 16}, fg::init::normal())[in.ids].flatten(1);
  x = gated("second", gated("first", x, width), width);
  return matmul(x, g.parameter("output", {width, in.vocabulary}, fg::init::normal(0.01)));
}

}  // namespace

int main(int argc, char** argv) {
  const fg::Model model = {
      .name = "gated",
      .summary = "Two gated layers, trained with the focal loss",
      .options = {fg::option::size("context", "Tokens that a prediction sees").or_else(4),
                  fg::option::size("width", "Units in each layer").or_else(64),
                  fg::option::count("focus", "The focal loss's exponent").or_else(1)},
      .configure = [](fg::Settings& settings,
                      const fg::DataSize&) { settings.suggest("lr", 0.01); },
      .objective = fg::next_token(forward, focal_loss),
      .embedding = "embedding"};
  return fg::main(argc, argv, {model});
}
