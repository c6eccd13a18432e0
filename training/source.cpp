#include "training/source.h"

#include <algorithm>

namespace fg::training {

std::vector<int64_t> Inputs::lengths() const {
  std::vector<int64_t> all(size());
  for (int64_t index = 0; index < size(); ++index) all[index] = length(index);
  return all;
}

int64_t Inputs::longest() const {
  int64_t most = 0;
  for (int64_t index = 0; index < size(); ++index) most = std::max(most, length(index));
  return most;
}

std::vector<Entry> Source::entries_of_all(const List& arguments, const Settings& settings) const {
  std::vector<Entry> entries;
  for (const Value& argument : arguments) {
    std::ranges::move(entries_of(to_string(argument), settings), std::back_inserter(entries));
  }
  if (entries.empty()) fail("there is no input to predict from");
  return entries;
}

std::vector<Row> Source::rows_of(const std::filesystem::path& file,
                                 const Settings& settings) const {
  std::vector<Row> rows = rows_in(read_lines(file, settings.text("encoding")));
  if (!names_files()) return rows;
  for (Row& row : rows) row.first.text = (file.parent_path() / row.first.text).string();
  return rows;
}

Record prediction(const Entry& input, const std::string& output, double probability) {
  return {{"input", input.text}, {"output", output}, {"probability", probability}};
}

}  // namespace fg::training
