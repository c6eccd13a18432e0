#include <algorithm>
#include <iostream>

#include "cli/command.h"
#include "ir/error.h"

namespace fg::cli {

void Invocation::print(const Record& report, const std::string& text) const {
  std::cout << (settings.flag("json") ? to_json(report) + "\n" : text) << std::flush;
}

void Invocation::print(const Record& report) const {
  std::string text;
  for (const auto& [name, value] : report.fields()) {
    if (const auto* lines = std::get_if<List>(&value.variant())) {
      text += name + "\n";
      for (const Value& line : *lines) text += "  " + to_string(line) + "\n";
    } else {
      text += fmt::format("{:<18}{}\n", name, to_string(value));
    }
  }
  print(report, text);
}

std::string format_table(const List& records) {
  Record columns;
  for (const Value& record : records) columns.update(record.as<Record>());
  std::vector<std::string> lines(records.size() + 1);
  for (const Field& column : columns.fields()) {
    std::vector<std::string> cells = {column.name};
    size_t width = column.name.size();
    for (const Value& record : records) {
      const Value* cell = record.as<Record>().find(column.name);
      cells.push_back(cell != nullptr ? to_string(*cell) : "-");
      width = std::max(width, cells.back().size());
    }
    const bool is_last = &column == &columns.fields().back();
    for (size_t row = 0; row < lines.size(); ++row) {
      lines[row] += is_last ? cells[row] : fmt::format("{:<{}}", cells[row], width + 2);
    }
  }
  std::string table;
  for (const std::string& line : lines) table += line + "\n";
  return table;
}

}  // namespace fg::cli
