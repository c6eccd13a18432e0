// A subcommand as plain data. To add one, write a function that returns it in a file of its own,
// declare that function below, and list it in `fg::main`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "training/model.h"
#include "training/options.h"

namespace fg::cli {

/// A positional argument. Its value is text, or a list of texts if it is repeated.
struct Argument {
  enum class Count : uint8_t { one, optional, any };

  std::string name;  // in capitals
  std::string help;
  Count count = Count::one;
};

/// What the user typed.
struct Invocation {
  const Models& models;
  const Model* model = nullptr;  // for a command that takes one
  Settings given;                // the arguments and flags, by name, without defaults
  Settings settings;             // the same, over the fallbacks of the command's own options

  /// Prints the result: `report` under --json, and otherwise `text`.
  void print(const Record& report, const std::string& text) const;
  /// The same, with a line for each field as the text.
  void print(const Record& report) const;
};

struct Command {
  std::string name;
  std::string summary;
  /// Whether MODEL comes first. The command then also takes every option of training that model.
  bool takes_model = false;
  /// Whether the ranks of mpirun run it together. They refuse other commands.
  bool spans_ranks = false;
  std::vector<Argument> arguments;
  Options options;  // besides --json
  /// Returns the exit status.
  std::function<int(const Invocation&)> run;
};

/// Parses the command line and runs the command that it names. Returns the exit status.
int dispatch(int argc, const char* const* argv, const std::vector<Command>& commands,
             const Models& models);

/// Aligned columns under a row of the first record's names.
std::string format_table(const List& records);

Command train_command();
Command lr_find_command();
Command sweep_command();
Command eval_command(const Models& models);
Command sample_command(const Models& models);
Command predict_command(const Models& models);
Command nearest_command(const Models& models);
Command embeddings_command();
Command report_command(const Models& models);
Command export_command(const Models& models);
Command bench_command();
Command inspect_command();
Command opt_command();

}  // namespace fg::cli
