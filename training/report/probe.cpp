#include "training/report/probe.h"

#include <algorithm>
#include <cmath>

#include "frontend/ops.h"
#include "frontend/timing.h"
#include "frontend/trace.h"
#include "training/descent.h"

namespace fg::training {
namespace {

constexpr int histogram_bins = 41;
constexpr int64_t most_counted_values = 200'000;
constexpr int64_t most_shown_positions = 24;
constexpr int64_t settling_steps = 10;  // for the optimizer's moments, which start empty
constexpr double saturated_tanh = 0.97, timing_seconds = 0.3;

/// The finite ones among elements that are spread over the whole tensor.
std::vector<float> sorted_sample(std::span<const float> all) {
  constexpr uint64_t prime = 2'654'435'761;  // an even stride would meet only some columns
  const bool is_whole = std::ssize(all) <= most_counted_values;
  std::vector<float> values;
  for (int64_t i = 0; i < std::min(std::ssize(all), most_counted_values); ++i) {
    const float value = all[is_whole ? i : i * prime % all.size()];
    if (std::isfinite(value)) values.push_back(value);
  }
  std::ranges::sort(values);
  return values;
}

/// The outermost bins also hold the few values beyond them, which would flatten the rest.
Record histogram_of(std::span<const float> all) {
  const std::vector<float> values = sorted_sample(all);
  if (values.empty()) return {{"counts", List()}};
  const size_t tail = values.size() / 500;
  const double low = values[tail], high = values[values.size() - 1 - tail];
  std::vector<int64_t> counts(histogram_bins);
  double mean = 0, variance = 0;
  for (const double value : values) mean += value / values.size();
  for (const double value : values) {
    const double place = high > low ? (value - low) / (high - low) : 0.5;
    ++counts[static_cast<int>(std::clamp(place * histogram_bins, 0.0, histogram_bins - 1.0))];
    variance += (value - mean) * (value - mean) / values.size();
  }
  return {{"low", low},
          {"high", high},
          {"mean", mean},
          {"deviation", std::sqrt(variance)},
          {"counts", List(counts.begin(), counts.end())}};
}

/// A graph with an output for each thing to look at.
class BatchProbe {
 public:
  BatchProbe(Network& network, const Dataset& data) {
    const Settings& settings = network.settings();
    const int64_t examples = data.examples(settings, Phase::scoring);
    const int64_t batch = settings.integer("batch") / settings.integer("accumulate");
    std::vector<int32_t> indices(std::clamp<int64_t>(batch, 1, examples));
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = i * examples / indices.size();
    const auto tracer = [&](const Graph& graph) {
      return trace(
          data.trace(graph.input("indices", i32, {std::ssize(indices)}), settings, Phase::scoring));
    };
    results_ = network.program("probe", tracer)({{"indices", indices}});
  }

  List distributions(bool of_parameters) const {
    List rows;
    for (const auto& [name, x] : of_parameters ? parameters_ : activations_) {
      const auto elements = [&](std::string_view kind) {
        const Array& array = results_[key(kind, x)];
        return of_parameters ? array.to_vector() : without_padding(array);
      };
      const std::vector<float> values = elements("value");
      Record row = {{"name", name},
                    {"shape", ir::to_string(x.shape())},
                    {"values", histogram_of(values)},
                    {"gradients", histogram_of(elements("gradient"))}};
      if (x.trace()[x.id()].op == ir::Op::tanh) {
        const auto is_saturated = [](float y) { return std::abs(y) > saturated_tanh; };
        row.set("saturation", 1.0 * std::ranges::count_if(values, is_saturated) / values.size());
      }
      rows.emplace_back(row);
    }
    return rows;
  }

  /// The maps of the example that has the least padding.
  List attention(const std::vector<std::string>& labels) const {
    const auto [example, length] = fullest_example();
    List layers;
    for (const auto& [name, x] : attention_) {
      const int64_t queries = x.size(-2), keys = x.size(-1), size = x.numel() / x.size(0);
      const std::span<const float> weights = value(x).span().subspan(example * size, size);
      List heads;
      for (int64_t start = 0; start < size; start += queries * keys) {
        List rows;
        rows.reserve(queries);
        for (int64_t query = 0; query < std::min(queries, length); ++query) {
          rows.emplace_back(
              in_percent(weights.subspan(start + query * keys, std::min(keys, length))));
        }
        heads.emplace_back(rows);
      }
      layers.emplace_back(
          Record{{"name", name}, {"heads", heads}, {"labels", labels_of(example, labels)}});
    }
    return layers;
  }

  std::vector<int64_t> class_counts(size_t classes) const {
    std::vector<int64_t> counts(classes);
    if (classes_.defined()) {
      for (const int32_t id : value(classes_).span<int32_t>()) ++counts.at(id);
    }
    return counts;
  }

 private:
  static std::string key(std::string_view kind, const Tensor& x) {
    return fmt::format("{} {}", kind, x.id());
  }
  const Array& value(const Tensor& x) const { return results_[key("value", x)]; }

  static List in_percent(std::span<const float> shares) {
    List numbers;
    for (const float share : shares) numbers.emplace_back(std::lround(100 * share));
    return numbers;
  }

  static Tensor corner(const Tensor& x, int axis) {
    return x.slice(axis, 0, std::min(x.size(axis), most_shown_positions));
  }

  Outputs trace(const Losses& losses) {
    const Tensor loss = losses.mean();
    const int64_t batch = losses.each.size(0);
    std::map<std::string, Tensor> wanted;
    parameters_ = loss.graph().trainable();
    for (const auto& [name, kind, x] : loss.graph().watched()) {
      if (kind == Watch::activation) activations_.push_back({name, x});
      if (x.dim() == 0 || x.size(0) != batch) continue;
      if (kind == Watch::classes) classes_ = x;
      if (kind == Watch::attention && x.dim() >= 3) {
        attention_.push_back({name, corner(corner(x, -1), -2)});
      }
    }
    if (classes_.defined()) wanted[key("value", classes_)] = classes_;
    for (const auto& [name, x] : attention_) wanted[key("value", x)] = x;
    for (const Outputs& tensors : {parameters_, activations_}) {
      for (const auto& [name, x] : tensors) {
        wanted[key("value", x)] = x;
        wanted[key("gradient", x)] = grad(loss, x);
      }
    }
    const Tensor counted = losses.counted_mask();
    const Tensor lengths = counted.dim() > 1
                               ? sum(counted.flatten(1), 1)
                               : loss.graph().full({batch}, most_shown_positions, i32);
    Outputs outputs = {{"counted", counted}, {"lengths", lengths}};
    for (const auto& [name, x] : wanted) outputs.push_back({name, x});
    return outputs;
  }

  /// Of a tensor that has a part for each target, the parts of those that count.
  std::vector<float> without_padding(const Array& array) const {
    const Array& counted = results_["counted"];
    if (std::ranges::mismatch(counted.shape(), array.shape()).in1 != counted.shape().end()) {
      return array.to_vector();
    }
    const std::span<const uint8_t> flags = counted.span<uint8_t>();
    const size_t width = array.span().size() / flags.size();
    std::vector<float> kept;
    for (size_t i = 0; i < flags.size(); ++i) {
      const std::span<const float> part = array.span().subspan(i * width, width);
      if (flags[i] != 0) kept.insert(kept.end(), part.begin(), part.end());
    }
    return kept;
  }

  std::pair<int64_t, int64_t> fullest_example() const {
    const std::span<const int32_t> lengths = results_["lengths"].span<int32_t>();
    const auto longest = std::ranges::max_element(lengths);
    return {longest - lengths.begin(), *longest};
  }

  List labels_of(int64_t example, const std::vector<std::string>& labels) const {
    List names;
    if (!classes_.defined()) return names;
    const int64_t count = classes_.numel() / classes_.size(0);
    const auto ids = value(classes_).span<int32_t>().subspan(example * count);
    for (const int32_t id : ids.first(std::min(count, most_shown_positions))) {
      names.emplace_back(labels.at(id));
    }
    return names;
  }

  Outputs parameters_, activations_, attention_;
  Tensor classes_;
  Results results_;
};

/// The length of the change over that of the tensor.
double relative_change(std::span<const float> before, std::span<const float> after) {
  double change = 0, size = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    change += std::pow(after[i] - before[i], 2);
    size += std::pow(before[i], 2);
  }
  return std::sqrt(change / size);
}

}  // namespace

Probe probe_batch(Network& network, const Dataset& data, const std::vector<std::string>& labels) {
  const BatchProbe probe(network, data);
  return {{{"activations", probe.distributions(false)},
           {"parameters", probe.distributions(true)},
           {"attention", probe.attention(labels)}},
          probe.class_counts(labels.size())};
}

Record probe_training(Network& network, const Dataset& data) {
  Program program = compile(trace_descent(network, data), compile_options(network.settings()));
  const int64_t parts = network.settings().integer("accumulate");
  program.run(settling_steps * parts);
  std::map<std::string, Array> before;
  for (const std::string& name : network.weights().names(Role::parameter)) {
    before[name] = network.weights()[name].clone();
  }
  program.run(parts);
  Record ratios;
  for (const auto& [name, old] : before) {
    ratios.set(name, relative_change(old.span(), network.weights()[name].span()));
  }

  List kernels;
  if (program.options().device != Device::interpreter) {
    for (const auto& [kernel, seconds] : time_kernels(program, timing_seconds)) {
      kernels.emplace_back(
          Record{{"ops", kernel.op_list()}, {"seconds", seconds}, {"flops", kernel.flops}});
    }
  }
  return {{"update_ratios", ratios}, {"kernels", kernels}};
}

}  // namespace fg::training
