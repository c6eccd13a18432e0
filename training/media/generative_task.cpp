#include "training/media/generative_task.h"

#include <algorithm>
#include <set>

#include "frontend/ops.h"
#include "runtime/platform.h"
#include "runtime/ranks.h"
#include "training/descent.h"
#include "training/stages.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_usual_prompts = 1000;
constexpr int64_t most_default_samples = 100, most_samples = 10'000;

constexpr const char* sample_list = "samples.tsv";

std::string sample_name(size_t index, const MediaSource& medium) {
  return fmt::format("sample-{:04}{}", index, medium.ending());
}

/// A file for each sample, and a list of them with their prompts that `eval` and `train` can read.
std::vector<std::string> write_folder(const fs::path& folder, const MediaSource& medium,
                                      std::span<const Entry> prompts,
                                      std::span<const std::vector<float>> samples) {
  create_directories(folder);
  std::vector<std::string> files;
  std::string rows;
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::string name = sample_name(i, medium);
    medium.write(folder / name, samples.subspan(i, 1));
    files.push_back((folder / name).string());
    rows += fmt::format("{}\t{}\n", name, prompts[i].text);
  }
  runtime::replace_file(folder / sample_list, rows);
  for (size_t earlier = samples.size(); remove(folder / sample_name(earlier, medium));) ++earlier;
  return files;
}

}  // namespace

GenerativeTask::GenerativeTask(const InputKind& medium, const InputKind& prompts, Codec codec,
                               int64_t copies, const std::optional<Record>& vocabulary)
    : PairedTask(medium, prompts, vocabulary), codec_(std::move(codec)), copies_(copies) {
  if (!vocabulary) return;
  for (const Value& text : vocabulary->list("prompts")) usual_prompts_.push_back(to_string(text));
}

void GenerativeTask::learn(const std::vector<Row>& rows, const Settings& settings) {
  PairedTask::learn(rows, settings);
  std::set<std::string> seen;
  for (const Row& row : rows) {
    if (seen.size() < most_usual_prompts) seen.insert(row.second);
  }
  if (!std::ranges::includes(usual_prompts_, seen)) usual_prompts_.assign(seen.begin(), seen.end());
}

Record GenerativeTask::vocabulary() const {
  Record record = PairedTask::vocabulary();
  record.set("prompts", List(usual_prompts_.begin(), usual_prompts_.end()));
  return record;
}

Tensor GenerativeTask::varied(const Input& inputs) const {
  return inputs.training && codec_.vary ? codec_.vary(inputs) : inputs.values;
}

Tensor GenerativeTask::codes_of(const Input& inputs) const {
  return settled(codec_.encode({varied(inputs), {}, 0, inputs.settings}));
}

std::unique_ptr<Dataset> GenerativeTask::codec_set(const Dataset& data) const {
  return std::make_unique<PairedSet>(pairs_of(data), [this](const PairBatch& batch) {
    const Tensor x = varied(batch.first), codes = codec_.encode(with_values(batch.first, x));
    const Tensor decoded = codec_.decode(with_values(batch.first, codes), x.shape());
    return Losses{mean(square(decoded - x).flatten(1), 1)};
  });
}

Stages GenerativeTask::preparations(const Splits& data, const Settings& settings) const {
  return {{codec_set(*data.train), settings.integer("codec-steps")}};
}

Record GenerativeTask::measure(Network& network, const Dataset& data) const {
  Network apart = network.with(network.settings());  // whose programs have the same names
  return {{"codec_error", evaluate(apart, *codec_set(data), all_targets).measures.real("loss")}};
}

List GenerativeTask::sample(Network& network, const Settings& settings,
                            const Stream& stream) const {
  if (!settings.has("RUN")) return {};
  std::vector<Entry> distinct;
  distinct.reserve(usual_prompts_.size());
  for (const std::string& text : usual_prompts_) distinct.push_back({text});
  if (settings.has("prompt") && !settings.text("prompt").empty()) {
    distinct = {{normalize(decode_text(settings.text("prompt"), "UTF-8", "--prompt"),
                           TokenKind::character)}};
  }
  const int64_t count = settings.has("count")
                            ? settings.integer("count")
                            : std::min(copies_ * std::ssize(distinct), most_default_samples);
  std::vector<Entry> prompts(count);
  for (int64_t i = 0; i < count; ++i) prompts[i] = distinct.at(i * distinct.size() / count);

  std::vector<std::string> files = make_files(network, prompts, settings);
  files.erase(std::ranges::unique(files).begin(), files.end());
  for (const std::string& file : files) stream(file + "\n");
  return {files.begin(), files.end()};
}

List GenerativeTask::predict(Network& network, const List& arguments,
                             const Settings& settings) const {
  const std::vector<Entry> prompts = second().entries_of_all(arguments, network.settings());
  const std::vector<std::string> files = make_files(network, prompts, settings);
  List records;
  for (size_t i = 0; i < files.size(); ++i) {
    records.emplace_back(Record{{"input", prompts[i].text}, {"output", files[i]}});
  }
  return records;
}

std::vector<std::vector<float>> GenerativeTask::make(Network& network, const Inputs& prompts,
                                                     const Settings& settings) const {
  const int64_t batch = std::min(prompts.size(), inputs_at_once);
  Shape shape = first().shape(), codes;
  shape.insert(shape.begin(), batch);
  Program& decode = network.program(new_name(), [&](const Graph& graph) {
    const Input blank{graph.zeros(shape), {}, 0, network.settings()};
    codes = codec_.encode(blank).shape();
    return Outputs{
        {"made", codec_.decode(with_values(blank, graph.input("codes", f32, codes)), shape)}};
  });
  const Maker make_codes = maker(network, prompts, codes, settings);

  std::vector<std::vector<float>> samples;
  for_each_batch(prompts.size(), batch, [&](std::span<const int32_t> indices, int64_t rows) {
    const std::span<const float> made = decode({{"codes", make_codes(indices)}}).front().span();
    const int64_t size = std::ssize(made) / batch;
    for (auto row = made.begin(); row != made.begin() + rows * size; row += size) {
      samples.emplace_back(row, row + size);
    }
  });
  return samples;
}

std::vector<std::string> GenerativeTask::make_files(Network& network,
                                                    std::span<const Entry> prompts,
                                                    const Settings& settings) const {
  const auto& medium = dynamic_cast<const MediaSource&>(first());
  const fs::path output = settings.has("output")
                              ? fs::path(settings.text("output"))
                              : fs::path(settings.text("RUN")) / ("samples" + medium.ending());
  const bool is_folder = !output.has_extension() || is_directory(output);
  if (!is_folder && !has_ending(output, {medium.ending()})) {
    fail("--output is {}, but must be a {} file or a folder", output.string(), medium.ending());
  }
  if (is_folder && !settings.flag("replace") &&
      (exists(output / sample_list) || exists(output / sample_name(0, medium)))) {
    fail("{} already holds samples: pass --replace to discard them", output.string());
  }
  if (std::ssize(prompts) > most_samples) {
    fail("{} samples are more than the limit of {}", prompts.size(), most_samples);
  }
  const std::vector<Entry> spelled = second().respelled({prompts.begin(), prompts.end()});
  const std::vector<std::vector<float>> samples =
      make(network, *second().read(new_name(), spelled, network.settings()), settings);
  if (!runtime::world()->is_first()) return {};
  if (is_folder) return write_folder(output, medium, spelled, samples);
  medium.write(output, samples);
  return {prompts.size(), output.string()};
}

Input with_values(const Input& input, const Tensor& values) {
  return {values, {}, input.vocabulary, input.settings, input.training};
}

Objective generative_objective(const InputKind& medium, const InputKind& prompts,
                               const Options& making, decltype(Objective::start) start) {
  using namespace option;
  const Options each_time = join(
      {making,
       {
           text("output", "A PNG or WAV file for all the samples, or a folder; by default in RUN"),
           flag("replace", "Discard the samples that are in that folder"),
           count("seed", "The same seed gives the same samples").or_else(0),
       }});
  const Options choice = {
      size("count", "Samples to make").between(1, most_samples),
      text("prompt", "What to make; by default each that training saw"),
  };
  const Option codec_steps = count("codec-steps", "How many of the steps train the codec, first");
  return {.data_options = join({medium.options, prompts.options}),
          .file_options = {encoding_option()},
          .learning_options = join({descent_options(), {codec_steps.or_else(500)}}),
          .sample_options = join({choice, each_time}),
          .start = std::move(start),
          .predict_options = each_time};
}

}  // namespace fg::training
