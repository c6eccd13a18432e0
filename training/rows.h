// Files of one input a line, alone or with a tab and what should come of it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "training/task.h"

namespace fg::training {

/// One input as the user gave it: a sentence, or the name of a file.
struct Entry {
  std::string text;
  std::string file;  // that lists it, if one does
  int64_t line = 0;

  /// The start of a message about it: "FILE, line N: ", or nothing.
  std::string place() const;
};

struct Row {
  Entry first;
  std::string second;
};

/// --encoding, for the objectives that read any text file.
Option encoding_option();

/// Whether this is what file managers and archivers leave behind, such as "._cat.png".
bool is_stray(const std::filesystem::path& path);
/// In any case. The `endings` are in lower case.
bool has_ending(const std::filesystem::path& file, const std::vector<std::string>& endings);
/// The files at any depth, in order and without strays.
std::vector<Entry> files_below(const std::filesystem::path& folder);
/// Those that have one of the `endings`.
std::vector<Entry> files_below(const std::filesystem::path& folder,
                               const std::vector<std::string>& endings);

/// The lines that are not blank, without their outer spaces. Fails if there are none.
std::vector<Entry> read_lines(const std::filesystem::path& file, const std::string& encoding);
/// The lines of the file "DATA", to choose a task by. Fails for a pipe, which this would empty.
std::vector<Entry> preview_lines(const Settings& given);
/// Whether a line has a tab.
bool has_fields(const Entry& line);
/// Fails, with the file and the line, on one that is not two fields. Leaves out a header such as
/// "text" and "label", and puts the label second if the header has it first.
std::vector<Row> rows_in(const std::vector<Entry>& lines);

std::vector<Entry> first_column(const std::vector<Row>& rows);
std::vector<Entry> second_column(const std::vector<Row>& rows);

/// The rows for training, for validation and, if there are any, for testing. Without a file for
/// validation they are set aside as the lines of a text are.
std::vector<std::vector<Row>> split_rows(
    const DataFiles& files,
    const std::function<std::vector<Row>(const std::filesystem::path&)>& read);

}  // namespace fg::training
