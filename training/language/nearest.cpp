#include "training/language/nearest.h"

#include "training/apply.h"
#include "training/embeddings.h"
#include "training/language/sentences.h"
#include "training/trained.h"

namespace fg::training {
namespace {

/// What all lines have in common would make every pair look alike.
void center_rows(const Array& vectors) {
  const int64_t rows = vectors.shape()[0], width = vectors.shape()[1];
  const std::span<float> elements = vectors.span();
  std::vector<double> mean(width);
  for (size_t i = 0; i < elements.size(); ++i) mean[i % width] += elements[i];
  // As if there were one more row, of zeros: a line that equals all the others keeps a direction.
  for (size_t i = 0; i < elements.size(); ++i) elements[i] -= mean[i % width] / (rows + 1);
}

}  // namespace

List nearest_lines(const Models& models, const Settings& settings) {
  const Trained trained(settings.text("RUN"), models, settings);
  if (!trained.model->represent) fail("{} gives no vector for a line", trained.model->name);
  std::vector<Entry> lines = inputs_in(settings.text("FILE"), trained.settings.text("encoding"));
  lines.push_back(typed_input(settings.text("QUERY")));
  const TextSource source(TextSource::Kind::passages, trained.task->vocabulary());
  Network network = trained.network();
  const Array vectors =
      apply_to_all(network, *source.read("lines", source.respelled(lines), trained.settings),
                   trained.model->represent);
  center_rows(vectors);

  const int64_t query = std::ssize(lines) - 1;
  List rows;
  for (const auto& [similarity, row] :
       nearest_rows(vectors, {{query, 1}}, settings.integer("count"))) {
    rows.emplace_back(
        Record{{"similarity", similarity}, {"line", lines[row].line}, {"text", lines[row].text}});
  }
  return rows;
}

}  // namespace fg::training
