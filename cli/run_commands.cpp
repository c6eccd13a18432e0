// The commands that use a trained run: eval, sample, predict, nearest, embeddings, report and
// export.
#include <iostream>

#include "cli/command.h"
#include "training/analysis.h"
#include "training/embeddings.h"
#include "training/language/nearest.h"
#include "training/report/report.h"
#include "training/ship.h"

namespace fg::cli {
namespace {

Argument trained_run() { return {"RUN", "A run's folder, or a Hugging Face GPT-2 folder"}; }

int run_eval(const Invocation& in) {
  const Record report = training::score(in.models, in.settings);
  if (report.has("items")) {
    in.print(report, format_table(report.list("items")));
  } else {
    in.print(report);
  }
  return 0;
}

int run_sample(const Invocation& in) {
  const bool streams = !in.settings.flag("json");
  const List samples = training::sample(in.models, in.given, [streams](std::string_view text) {
    if (streams) std::cout << text << std::flush;
  });
  in.print({{"samples", samples}}, "");
  return 0;
}

/// A line for each record, with tabs between its values.
int run_predict(const Invocation& in) {
  const List predictions = training::predict(in.models, in.given);
  std::string text;
  for (const Value& prediction : predictions) {
    for (const Field& field : prediction.as<Record>().fields()) {
      text += to_string(field.value) + '\t';
    }
    text.back() = '\n';
  }
  in.print({{"predictions", predictions}}, text);
  return 0;
}

int run_embeddings(const Invocation& in) {
  const training::Embeddings embeddings({in.settings.text("RUN"), in.models, {}});
  const List tokens = in.settings.has("TOKENS") ? in.settings.list("TOKENS") : List();
  const auto token = [&tokens](int index) { return to_string(tokens[index]); };
  if (tokens.size() != 1 && tokens.size() != 3 && !(tokens.empty() && in.settings.has("output"))) {
    fail("give one token for its neighbours, three for an analogy, or -o for a word2vec file");
  }
  const int64_t count = in.settings.integer("count");
  List nearest;
  if (tokens.size() == 1) nearest = embeddings.neighbours(token(0), count);
  if (tokens.size() == 3) nearest = embeddings.analogy(token(0), token(1), token(2), count);
  if (in.settings.has("output")) embeddings.write_word2vec(in.settings.text("output"));
  in.print({{"nearest", nearest}}, nearest.empty() ? "" : format_table(nearest));
  return 0;
}

}  // namespace

Command eval_command(const Models& models) {
  return {.name = "eval",
          .summary = "Score a file with a trained run",
          .spans_ranks = true,
          .arguments = {trained_run(), {"DATA", "The file to score"}},
          .options = join({training::scoring_options(), training::trained_options(models)}),
          .run = run_eval};
}

Command sample_command(const Models& models) {
  const Options options = training::options_of_all(models, &Objective::sample_options);
  return {.name = "sample",
          .summary = "Generate from a trained run",
          .arguments = {trained_run()},
          .options = join({options, training::trained_options(models)}),
          .run = run_sample};
}

Command predict_command(const Models& models) {
  const Options options = training::options_of_all(models, &Objective::predict_options);
  return {.name = "predict",
          .summary = "Label, translate, caption or fill in inputs with a trained run",
          .arguments = {trained_run(),
                        {"INPUT", "A text, a file or a folder of files", Argument::Count::any}},
          .options = join({options, training::trained_options(models)}),
          .run = run_predict};
}

Command nearest_command(const Models& models) {
  return {.name = "nearest",
          .summary = "Find the lines of a file that an encoder takes to be most like a query",
          .arguments = {trained_run(), {"FILE", "The lines to search"}, {"QUERY", "A text"}},
          .options = join({{option::size("count", "Lines to list").or_else(10)},
                           training::trained_options(models)}),
          .run = [](const Invocation& in) {
            const List nearest = training::nearest_lines(in.models, in.settings);
            in.print({{"nearest", nearest}}, format_table(nearest));
            return 0;
          }};
}

Command embeddings_command() {
  return {.name = "embeddings",
          .summary = "Find a token's neighbours, solve analogies, or export the vectors",
          .arguments = {trained_run(),
                        {"TOKENS", "One token, or A B C for what is to C as B is to A",
                         Argument::Count::any}},
          .options = {option::size("count", "Tokens to list").or_else(10),
                      option::text("output", "Write every vector here, in word2vec's text format")},
          .run = run_embeddings};
}

Command report_command(const Models& models) {
  return {.name = "report",
          .summary = "Write one HTML page on a run: curves, samples and the model's insides",
          .arguments = {trained_run(),
                        {"DATA", "The file to look at it on; by default the one it was trained on",
                         Argument::Count::optional}},
          .options = join({{option::text("output", "The page; by default RUN/report.html")},
                           training::trained_options(models)}),
          .run = [](const Invocation& in) {
            in.print({{"report", training::write_report(in.models, in.given).string()}});
            return 0;
          }};
}

Command export_command(const Models& models) {
  return {.name = "export",
          .summary = "Compile a run into an object file and a C header",
          .arguments = {trained_run()},
          .options = join({training::export_options(), training::trained_options(models)}),
          .run = [](const Invocation& in) {
            in.print(training::export_run(in.models, in.given));
            return 0;
          }};
}

}  // namespace fg::cli
