// Gathers what the page shows. page.js draws it.
#include "training/report/report.h"

#include <ranges>

#include "training/descent.h"
#include "training/report/embedding_map.h"
#include "training/report/probe.h"
#include "training/run_folder.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

constexpr std::string_view page_start =
#include "training/report/page.html.inc"
    ;
constexpr std::string_view page_script =
#include "training/report/page.js.inc"
    ;

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (const auto line : std::views::split(text, '\n'))
    lines.emplace_back(line.begin(), line.end());
  if (lines.empty()) lines.emplace_back();
  return lines;
}

List metrics_of(const RunFolder& run) {
  List metrics;
  if (!exists(run.metrics_file())) return metrics;
  for (const std::string& line : lines_of(read_bytes(run.metrics_file()))) {
    if (!line.empty()) metrics.emplace_back(parse_record(line, run.metrics_file().string()));
  }
  return metrics;
}

/// Each sample as a list of lines, which say whether they are copied if there is data to tell by.
List marked_samples(const Trained& trained, Network& network, const Dataset* data) {
  const Settings options = resolve(trained.model->objective.sample_options, {});
  List samples;
  for (const Value& sample : trained.task->sample(network, options, [](std::string_view) {})) {
    List lines;
    for (const std::string& text : lines_of(to_string(sample))) {
      Record line = {{"text", text}};
      if (data && !text.empty()) line.set("copied", data->contains(text));
      lines.emplace_back(line);
    }
    samples.emplace_back(lines);
  }
  return samples;
}

std::string data_file(const RunFolder& run, const Settings& given) {
  if (given.has("DATA")) return given.text("DATA");
  const std::string recorded = run.holds_run() ? run.manifest().data_file : "";
  std::error_code unreadable;
  return std::filesystem::exists(recorded, unreadable) ? recorded : "";
}

Record gather(const Trained& trained, const RunFolder& run, const Settings& given) {
  const Model& model = *trained.model;
  Record page = {{"run", run.path().string()},
                 {"model", model.name},
                 {"saved_step", trained.weights->note("step")},
                 {"settings", trained.recorded},
                 {"metrics", metrics_of(run)}};
  std::unique_ptr<Dataset> data;
  if (const std::string file = data_file(run, given); !file.empty()) {
    Settings reading = trained.settings;
    reading.update(resolve(model.objective.file_options, given, trained.recorded));
    data = trained.task->read(file, reading);
    page.set("data", std::filesystem::path(file).filename().string());
  }

  const bool is_probed = data && find_option(model.objective.learning_options, "optimizer");
  Network network(is_probed ? steady_descent(trained) : trained.settings, trained.weights);
  page.set("samples", marked_samples(trained, network, data.get()));
  const std::vector<std::string> labels = trained.task->labels();
  page.set("vocabulary", labels.size());
  const Probe probe = is_probed ? probe_batch(network, *data, labels) : Probe();
  page.update(probe.findings);
  if (!model.embedding.empty()) {
    page.set("embedding", embedding_map(Embeddings(trained), probe.class_counts));
  }
  if (network.weights().parameter_count() > 0) {
    page.set("parameter_count", network.weights().parameter_count());
  }
  if (is_probed) page.update(probe_training(network, *data));  // last: it changes the weights
  return page;
}

/// Only a '<' can end a script element or open a comment in it, and JSON has them only in strings.
std::string json_for_html(const Record& record) {
  std::string escaped;
  for (const char c : to_json(record)) escaped += c == '<' ? "\\u003c" : std::string(1, c);
  return escaped;
}

}  // namespace

std::filesystem::path write_report(const Models& models, const Settings& given) {
  const RunFolder run(given.text("RUN"));
  const Record page = gather(Trained(run.path(), models, given), run, given);
  std::filesystem::path file = run.report_file();
  if (given.has("output")) file = given.text("output");
  runtime::replace_file(file, fmt::format("{}<script id=\"data\" type=\"application/json\">{}"
                                          "</script>\n<script>\n{}</script>\n",
                                          page_start, json_for_html(page), page_script));
  return file;
}

}  // namespace fg::training
