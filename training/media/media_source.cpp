#include "training/media/media_source.h"

#include <algorithm>
#include <tuple>

#include "runtime/platform.h"
#include "training/paired/table.h"
#include "training/progress.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

namespace fs = std::filesystem;

constexpr size_t surveyed_files = 256;
constexpr double most_table_elements = 2e9;  // kernels count them in 32 bits

/// Adds to a failure the row that named the file.
void visit_file(const Entry& entry, const std::function<void(const fs::path&)>& visit) {
  try {
    visit(entry.text);
  } catch (const Error& error) {
    fail("{}{}", entry.place(), error.what());
  }
}

std::string label_of(const fs::path& folder) {
  return normalize(
      decode_text(folder.filename().string(), "UTF-8", "the name of " + folder.string()),
      TokenKind::character);
}

}  // namespace

Array MediaSource::table_for(int64_t count) const {
  Shape table = shape();
  double elements = count;
  for (const int64_t size : table) elements *= size;
  const double room =
      std::min<double>(most_table_elements * sizeof(float), runtime::usable_memory());
  if (elements * sizeof(float) > room) {
    fail("{} {} files as {} numbers need {:.1f} GB of memory, and the limit is {:.1f} GB", count,
         formats_, ir::to_string(table), elements * sizeof(float) / 1e9, room / 1e9);
  }
  table.insert(table.begin(), count);
  return Array(Type{f32, table});
}

std::unique_ptr<Inputs> MediaSource::read(const std::string& name, std::span<const Entry> entries,
                                          const Settings& /*settings*/) const {
  const Array table = table_for(std::ssize(entries));
  auto next = table.span().begin();
  for (const Entry& entry : entries) {
    visit_file(entry,
               [&](const fs::path& file) { next = std::ranges::copy(decode(file), next).out; });
  }
  return table_inputs(name, table);
}

std::unique_ptr<Inputs> MediaSource::synthesize(const std::string& name, int64_t count,
                                                int64_t /*classes*/, const Settings& settings) {
  learn({}, settings);
  const Array table = table_for(count);
  init::uniform(0, 1)(table, 0);
  return table_inputs(name, table);
}

std::vector<Entry> MediaSource::entries_of(const std::string& argument,
                                           const Settings& settings) const {
  if (has_ending(argument, {".tsv"})) return first_column(rows_of(argument, settings));
  std::error_code unreadable;
  if (!fs::is_directory(argument, unreadable)) return {{argument}};
  std::vector<Entry> files = files_below(argument, endings_);
  if (files.empty()) fail("{} holds no {} file", argument, formats_);
  return files;
}

std::vector<Row> MediaSource::rows_of(const fs::path& file, const Settings& settings) const {
  if (is_directory(file)) return rows_of_classes(file);
  if (has_ending(file, endings_)) {
    fail("{} is one {} file: give a folder of class folders, or rows of a file and its text",
         file.string(), formats_);
  }
  return Source::rows_of(file, settings);
}

std::vector<Row> MediaSource::rows_of_classes(const fs::path& folder) const {
  std::vector<Row> rows;
  std::vector<std::string> skipped;
  for (const fs::path& inner : fs::directory_iterator(folder)) {
    if (is_stray(inner) || !is_directory(inner)) continue;
    const std::string label = label_of(inner);
    const std::vector<Entry> files = files_below(inner);
    const auto is_nested = [&](const Entry& one) {
      return fs::path(one.text).parent_path() != inner;
    };
    if (label == "train" && 2 * std::ranges::count_if(files, is_nested) > std::ssize(files)) {
      fail("{} holds splits, not classes: name one of them, such as {}", folder.string(),
           inner.string());
    }
    for (const Entry& one : files) {
      if (has_ending(one.text, endings_)) {
        rows.push_back({one, label});
      } else {
        skipped.push_back(one.text);
      }
    }
  }
  if (rows.empty())
    fail("{} holds no class folder with a {} file in it", folder.string(), formats_);
  if (!skipped.empty()) {
    note(fmt::format("skipped what is not a {} file: {} in all, such as {}", formats_,
                     skipped.size(), std::ranges::min(skipped)));
  }
  std::ranges::sort(rows, {}, [](const Row& row) { return std::tie(row.second, row.first.text); });
  return rows;
}

void MediaSource::survey(std::span<const Entry> entries,
                         const std::function<void(const fs::path&)>& visit) {
  const size_t count = std::min(entries.size(), surveyed_files);
  for (size_t i = 0; i < count; ++i) visit_file(entries[i * entries.size() / count], visit);
}

double MediaSource::quantile(std::vector<double> values, double share, double otherwise) {
  if (values.empty()) return otherwise;
  const auto chosen = values.begin() + static_cast<int64_t>(share * values.size());
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

}  // namespace fg::training
