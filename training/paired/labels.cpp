#include "training/paired/labels.h"

#include <algorithm>
#include <set>

#include "training/paired/table.h"
#include "training/progress.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

class LabelSource : public Source {
 public:
  explicit LabelSource(const std::optional<Record>& form) {
    if (!form || !form->has("labels")) return;
    for (const Value& label : form->list("labels")) labels_.push_back(to_string(label));
  }

  bool names_files() const override { return false; }

  void learn(std::span<const Entry> entries, const Settings& /*settings*/) override {
    std::set<std::string> distinct;
    for (const Entry& entry : entries) distinct.insert(entry.text);
    if (std::ranges::includes(labels_, distinct)) return;
    if (!labels_.empty()) note("the data have new labels, so all labels are learned anew");
    labels_.assign(distinct.begin(), distinct.end());
  }

  std::unique_ptr<Inputs> read(const std::string& name, std::span<const Entry> entries,
                               const Settings& /*settings*/) const override {
    const Array ids(Type{i32, {std::ssize(entries)}});
    std::ranges::transform(entries, ids.span<int32_t>().begin(),
                           [this](const Entry& entry) { return id_of(entry); });
    return table_inputs(name, ids, std::ssize(labels_));
  }

  std::unique_ptr<Inputs> synthesize(const std::string& name, int64_t count, int64_t classes,
                                     const Settings& settings) override {
    std::vector<Entry> entries(classes);
    for (int64_t id = 0; id < classes; ++id) entries[id].text = std::to_string(id);
    if (labels_.empty()) learn(entries, settings);
    entries.resize(count);
    for (int64_t i = 0; i < count; ++i) entries[i].text = labels_[i % labels_.size()];
    return read(name, entries, settings);
  }

  std::vector<Entry> entries_of(const std::string& argument,
                                const Settings& /*settings*/) const override {
    return {{normalize(decode_text(argument, "UTF-8", "the label"), TokenKind::character)}};
  }

  Record form() const override { return {{"labels", List(labels_.begin(), labels_.end())}}; }
  std::vector<std::string> symbols() const override { return labels_; }

 private:
  int32_t id_of(const Entry& entry) const {
    const auto found = std::ranges::lower_bound(labels_, entry.text);
    if (found == labels_.end() || *found != entry.text) {
      fail("{}the run knows no label '{}': its {} go from '{}' to '{}'", entry.place(), entry.text,
           labels_.size(), labels_.front(), labels_.back());
    }
    return found - labels_.begin();
  }

  std::vector<std::string> labels_;  // sorted
};

}  // namespace

InputKind label_inputs() {
  return {{},
          [](const std::optional<Record>& form) { return std::make_unique<LabelSource>(form); }};
}

}  // namespace fg::training
