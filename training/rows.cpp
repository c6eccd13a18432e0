#include "training/rows.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "training/text/corpus.h"
#include "training/text/pieces.h"
#include "training/text/read.h"
#include "training/text/spelling.h"

namespace fg::training {
namespace {

/// A spreadsheet saves a field that has a quotation mark inside two more, and doubles that one.
/// Other fields that start with a mark are left as they are.
std::string unquoted(std::string_view field) {
  if (field.size() < 2 || !field.starts_with('"') || !field.ends_with('"')) {
    return std::string(field);
  }
  std::string text;
  for (std::string_view rest = field.substr(1, field.size() - 2); !rest.empty();) {
    const bool is_doubled = rest.starts_with("\"\"");
    if (rest.front() == '"' && !is_doubled) return std::string(field);
    text += rest.front();
    rest.remove_prefix(is_doubled ? 2 : 1);
  }
  return std::string(trim(text));
}

/// Empty fields at either end went with the line's outer spaces.
Row row_of(const Entry& line) {
  std::vector<std::string> fields;
  for (const auto field : std::views::split(line.text, '\t')) {
    fields.push_back(unquoted(trim({field.begin(), field.end()})));
  }
  std::erase(fields, "");
  if (fields.size() != 2) {
    fail("{}a row must be two fields with a tab between them, and this one has {}", line.place(),
         fields.size());
  }
  return {{std::move(fields[0]), line.file, line.line}, std::move(fields[1])};
}

/// Only the usual names count, so that no real row is lost.
bool is_header(const Row& row) {
  static const std::set<std::string> names = {
      "audio",  "caption", "category", "class",      "file",       "filename", "image",
      "input",  "label",   "output",   "path",       "sentence",   "source",   "src",
      "target", "text",    "tgt",      "transcript", "translation"};
  const std::string first = lower_case(row.first.text), second = lower_case(row.second);
  return first != second && names.contains(first) && names.contains(second);
}

void apply_header(std::vector<Row>& rows) {
  const std::string first = lower_case(rows.front().first.text);
  rows.erase(rows.begin());
  if (first != "label" && first != "class" && first != "category") return;
  for (Row& row : rows) std::swap(row.first.text, row.second);
}

}  // namespace

std::string Entry::place() const {
  return file.empty() ? "" : fmt::format("{}, line {}: ", file, line);
}

Option encoding_option() {
  return option::text("encoding", "Of files with no byte-order mark").or_else("UTF-8");
}

bool is_stray(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" ||
         name == "desktop.ini";
}

bool has_ending(const std::filesystem::path& file, const std::vector<std::string>& endings) {
  return std::ranges::count(endings, lower_case(file.extension().string())) > 0;
}

std::vector<Entry> files_below(const std::filesystem::path& folder) {
  std::vector<Entry> files;
  for (std::filesystem::recursive_directory_iterator at(folder), end; at != end; ++at) {
    if (is_stray(*at)) {
      at.disable_recursion_pending();
    } else if (!at->is_directory()) {
      files.push_back({at->path().string()});
    }
  }
  std::ranges::sort(files, {}, &Entry::text);
  return files;
}

std::vector<Entry> files_below(const std::filesystem::path& folder,
                               const std::vector<std::string>& endings) {
  std::vector<Entry> files = files_below(folder);
  std::erase_if(files, [&](const Entry& file) { return !has_ending(file.text, endings); });
  return files;
}

std::vector<Entry> read_lines(const std::filesystem::path& file, const std::string& encoding) {
  std::vector<Entry> lines;
  for_each_item(decode_text(read_bytes(file), encoding, file.string()),
                [&](std::string_view text, int32_t line) {
                  lines.push_back({std::string(text), file.string(), line});
                });
  if (lines.empty()) fail("{} has no text", file.string());
  return lines;
}

std::vector<Entry> preview_lines(const Settings& given) {
  const std::filesystem::path file = given.text("DATA");
  std::error_code missing;
  if (is_other(status(file, missing))) {
    fail("{} can be read only once, and its lines must decide the task: give a file",
         file.string());
  }
  return read_lines(file, resolve({encoding_option()}, given).text("encoding"));
}

bool has_fields(const Entry& line) { return line.text.find('\t') != std::string::npos; }

std::vector<Row> rows_in(const std::vector<Entry>& lines) {
  std::vector<Row> rows;
  std::ranges::transform(lines, std::back_inserter(rows), row_of);
  if (rows.size() > 1 && is_header(rows.front())) apply_header(rows);
  // The first field may name a file, whose name must keep its bytes.
  for (Row& row : rows) row.second = normalize(std::move(row.second), TokenKind::character);
  return rows;
}

std::vector<Entry> first_column(const std::vector<Row>& rows) {
  std::vector<Entry> entries;
  std::ranges::transform(rows, std::back_inserter(entries), &Row::first);
  return entries;
}

std::vector<Entry> second_column(const std::vector<Row>& rows) {
  std::vector<Entry> entries = first_column(rows);
  for (size_t i = 0; i < rows.size(); ++i) entries[i].text = rows[i].second;
  return entries;
}

std::vector<std::vector<Row>> split_rows(
    const DataFiles& files,
    const std::function<std::vector<Row>(const std::filesystem::path&)>& read) {
  std::vector<Row> rows = read(files.train);
  std::vector<std::vector<Row>> splits(files.val ? 1 : files.test ? 2 : 3);
  const std::vector<int8_t> owners = deal_items(rows.size(), splits.size(), files.train.string());
  for (size_t i = 0; i < rows.size(); ++i) splits[owners[i]].push_back(std::move(rows[i]));
  for (const auto& file : {files.val, files.test}) {
    if (file) splits.push_back(read(*file));
  }
  return splits;
}

}  // namespace fg::training
