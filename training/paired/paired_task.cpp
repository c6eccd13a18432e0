#include "training/paired/paired_task.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "training/buckets.h"
#include "training/text/digest.h"

namespace fg::training {
namespace {

constexpr int64_t synthetic_pairs = 256;

}  // namespace

PairedSet::PairedSet(std::shared_ptr<const Pairs> pairs, Loss loss, Targets targets)
    : pairs_(std::move(pairs)), loss_(std::move(loss)), targets_(targets), name_(pairs_->name) {
  std::vector<int32_t> all(pairs_->first->size());
  std::iota(all.begin(), all.end(), 0);
  keep_only(std::move(all));
}

int64_t PairedSet::targets_of(int64_t pair) const {
  return targets_ == Targets::one ? 1 : pairs_->second->length(pair) + 1;
}

int64_t PairedSet::length_of(int64_t pair) const {
  return std::max(pairs_->first->length(pair), targets_of(pair));
}

void PairedSet::keep_only(std::vector<int32_t> members) {
  members_ = std::move(members);
  target_count_ = longest_first_ = longest_second_ = 0;
  for (const int32_t pair : members_) {
    target_count_ += targets_of(pair);
    longest_first_ = std::max(longest_first_, pairs_->first->length(pair));
    longest_second_ = std::max(longest_second_, pairs_->second->length(pair));
  }
}

Losses PairedSet::trace(const Tensor& indices, const Settings& settings, Phase phase) const {
  const Tensor chosen =
      indices.graph().table(name_ + ".members", members_, {std::ssize(members_)})[indices];
  return loss_({chosen, pairs_->first->gather(chosen, longest_first_, settings, phase),
                pairs_->second->gather(chosen, longest_second_, settings, phase)});
}

std::vector<Item> PairedSet::items() const {
  std::vector<Item> items;
  items.reserve(members_.size());
  for (const int32_t pair : members_) {
    const Entry& entry = pairs_->rows.at(pair).first;
    items.push_back({entry.line, entry.text, targets_of(pair)});
  }
  return items;
}

std::unique_ptr<PairedSet> PairedSet::subset(const std::string& name,
                                             std::vector<int32_t> members) const {
  auto part = std::make_unique<PairedSet>(*this);
  part->name_ += "." + name;
  part->keep_only(std::move(members));
  return part;
}

Buckets PairedSet::buckets() const {
  if (longest_first_ == 0 && targets_ == Targets::one) return {};
  std::vector<int64_t> lengths(pairs_->first->size());
  for (int64_t pair = 0; pair < std::ssize(lengths); ++pair) lengths[pair] = length_of(pair);
  Buckets buckets;
  for (std::vector<int32_t>& members : length_buckets(lengths)) {
    buckets.push_back(subset(std::to_string(buckets.size()), std::move(members)));
  }
  return buckets;
}

void PairedTask::learn(const std::vector<Row>& rows, const Settings& settings) {
  first_->learn(first_column(rows), settings);
  second_->learn(second_column(rows), settings);
}

Splits PairedTask::load(const DataFiles& files, const Settings& settings) {
  std::vector<std::vector<Row>> parts = split_rows(
      files, [&](const std::filesystem::path& file) { return first_->rows_of(file, settings); });
  std::vector<Row> all;
  for (const std::vector<Row>& part : parts) all.insert(all.end(), part.begin(), part.end());
  learn(all, settings);

  Splits splits;
  splits.train = dataset_of(std::move(parts[0]), settings);
  splits.val = dataset_of(std::move(parts[1]), settings);
  if (parts.size() > 2) splits.test = dataset_of(std::move(parts[2]), settings);
  describe(splits);
  return splits;
}

Splits PairedTask::synthesize(int64_t classes, const Settings& settings) {
  const auto inputs = [&](Source& source) {
    return source.synthesize(new_name(), synthetic_pairs, classes, settings);
  };
  Splits splits;
  splits.train = dataset_of({new_name(), {}, inputs(*first_), inputs(*second_)});
  splits.val = dataset_of({new_name(), {}, inputs(*first_), inputs(*second_)});
  describe(splits);
  return splits;
}

std::unique_ptr<Dataset> PairedTask::read(const std::filesystem::path& file,
                                          const Settings& settings) {
  return dataset_of(first_->rows_of(file, settings), settings);
}

Record PairedTask::vocabulary() const {
  Record forms = first_->form();
  forms.update(second_->form());
  return forms;
}

std::string PairedTask::vocabulary_fingerprint() const {
  Digest digest;
  digest.add(to_json(vocabulary()));
  return digest.hex();
}

std::vector<std::string> PairedTask::labels() const {
  std::vector<std::string> symbols = first_->symbols();
  return symbols.empty() ? second_->symbols() : std::move(symbols);
}

Evaluation PairedTask::evaluate(Network& network, const Dataset& data, int64_t limit) const {
  const auto& set = dynamic_cast<const PairedSet&>(data);
  const int64_t count = set.examples_within(limit, network.settings());
  std::vector<int32_t> chosen(count);
  std::vector<int64_t> lengths(count), starts(count + 1);  // of each one's losses
  for (int64_t i = 0; i < count; ++i) {
    chosen[i] = i * set.pairs()->first->size() / count;
    lengths[i] = set.length_of(chosen[i]);
    starts[i + 1] = starts[i] + set.targets_of(chosen[i]);
  }

  std::vector<float> losses(starts.back());
  std::optional<double> correct;
  for (const std::vector<int32_t>& places : length_octaves(lengths)) {
    std::vector<int32_t> members(places.size());
    std::ranges::transform(places, members.begin(), [&](int32_t at) { return chosen[at]; });
    const auto octave = set.subset(fmt::format("{}of{}", places.front(), count), members);
    const Evaluation part = Task::evaluate(network, *octave, all_targets);
    auto next = part.losses.begin();
    for (const int32_t at : places) {
      next = std::ranges::copy_n(next, starts[at + 1] - starts[at], &losses[starts[at]]).in;
    }
    if (!part.measures.has("accuracy")) continue;
    correct = correct.value_or(0) + std::round(part.measures.real("accuracy") * part.losses.size());
  }
  Evaluation evaluation = summarize(std::move(losses));
  if (correct) evaluation.measures.set("accuracy", *correct / starts.back());
  return evaluation;
}

const std::shared_ptr<const Pairs>& PairedTask::pairs_of(const Dataset& data) {
  return dynamic_cast<const PairedSet&>(data).pairs();
}

std::string PairedTask::new_name() const { return fmt::format("data.{}", names_++); }

std::unique_ptr<Dataset> PairedTask::dataset_of(Pairs pairs) const {
  return std::make_unique<PairedSet>(
      std::make_shared<Pairs>(std::move(pairs)),
      [this](const PairBatch& batch) { return losses(batch); }, targets());
}

/// The second field is the cheaper to read, so a mistake in it shows at once.
std::unique_ptr<Dataset> PairedTask::dataset_of(std::vector<Row> rows,
                                                const Settings& settings) const {
  Pairs pairs{new_name(), std::move(rows)};
  pairs.second = second_->read(new_name(), second_column(pairs.rows), settings);
  pairs.first = first_->read(new_name(), first_column(pairs.rows), settings);
  return dataset_of(std::move(pairs));
}

void PairedTask::describe(Splits& splits) const {
  splits.size = {.classes = std::ssize(second_->symbols()),
                 .targets = splits.train->targets(),
                 .items = pairs_of(*splits.train)->first->size(),
                 .input = first_->shape()};
  Digest digest;
  digest.add(vocabulary_fingerprint());
  for (const Dataset* split : {splits.train.get(), splits.val.get(), splits.test.get()}) {
    if (split == nullptr) continue;
    const Pairs& pairs = *pairs_of(*split);
    for (const Inputs* inputs : {pairs.first.get(), pairs.second.get()}) {
      digest.add(inputs->fingerprint());
      splits.size.longest = std::max(splits.size.longest, inputs->longest());
    }
  }
  splits.fingerprint = digest.hex();
}

}  // namespace fg::training
