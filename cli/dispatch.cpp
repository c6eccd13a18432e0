// The only user of CLI11: maps a command's description to a parser, and what it parsed to settings.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/command.h"
#include "ir/error.h"
#include "training/recipe.h"

namespace fg::cli {
namespace {

/// The command or model that the first word names, which is taken from `words`. Returns null after
/// listing them all if the word asks for help.
template <class Named>
const Named* choose(const std::vector<Named>& all, std::string_view what, std::string& usage,
                    std::vector<std::string>& words) {
  std::string names, listing;
  for (const Named& one : all) {
    names += (names.empty() ? "" : ", ") + one.name;
    listing += fmt::format("  {:<12}{}\n", one.name, one.summary);
  }
  if (words.empty()) fail("name a {}: one of {} (--help describes them)", what, names);
  const std::string word = words.front();
  words.erase(words.begin());
  if (word == "--help" || word == "-h") {
    std::cout << fmt::format("Usage: {} <{}> ...\n\n{}\nAfter a {}, --help lists its options.\n",
                             usage, what, listing, what);
    return nullptr;
  }
  const auto chosen = std::ranges::find(all, word, &Named::name);
  if (chosen == all.end()) fail("there is no {} '{}': choose one of {}", what, word, names);
  usage += " " + word;
  return &*chosen;
}

std::string placeholder_of(const Option& option) {
  if (option.kind == Option::Kind::integer) return "N";
  if (option.kind == Option::Kind::real) return "X";
  return option.choices.empty() ? "TEXT" : CLI::detail::join(option.choices, "|");
}

void add_argument(CLI::App& app, const Argument& argument, Settings& given) {
  const bool repeats = argument.count == Argument::Count::any;
  const auto keep = [&given, &argument, repeats](const CLI::results_t& words) {
    given.set(argument.name, repeats ? Value(List(words.begin(), words.end())) : Value(words[0]));
    return true;
  };
  CLI::Option* added = app.add_option(argument.name, keep, argument.help);
  added->required(argument.count == Argument::Count::one);
  if (repeats) added->expected(1, -1)->allow_extra_args();
}

void add_option(CLI::App& app, const Option& option, Settings& given) {
  const std::string names = (option.name == "output" ? "-o,--" : "--") + option.name;
  if (option.kind == Option::Kind::flag) {
    const auto keep = [&given, &option](int64_t count) { given.set(option.name, count > 0); };
    app.add_flag_function(names, keep, option.help);
    return;
  }
  const auto keep = [&given, &option](const CLI::results_t& words) {
    given.set(option.name, option.parse(words[0]));
    return true;
  };
  CLI::Option* added = app.add_option(names, keep, option.help);
  added->type_name(placeholder_of(option))->take_last();
  if (option.fallback) added->default_str(to_string(*option.fallback));
}

/// A model's `configure` overrules the learner's fallbacks, so the help must not show them.
Options flags_of(const Model& model) {
  Options options = training::options_of(model);
  for (Option& option : options) {
    const bool is_learners = find_option(model.objective.learning_options, option.name) != nullptr;
    if (is_learners && model.configure) option.fallback.reset();
  }
  return options;
}

}  // namespace

int dispatch(int argc, const char* const* argv, const std::vector<Command>& commands,
             const Models& models) {
  std::string usage = std::filesystem::path(argv[0]).filename();
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words == std::vector<std::string>{"--version"}) {
    std::cout << "fusegrad " FUSEGRAD_VERSION "\n";
    return 0;
  }
  const Command* command = choose(commands, "command", usage, words);
  if (command == nullptr) return 0;
  if (!command->spans_ranks && runtime::world()->count() > 1) {
    fail("{} runs in one process: start it without mpirun", command->name);
  }
  Invocation invocation{models};
  if (command->takes_model) {
    invocation.model = choose(models, "model", usage, words);
    if (invocation.model == nullptr) return 0;
  }

  const Options own =
      join({command->options, {option::flag("json", "Print the result as one JSON object")}});
  const Options all = command->takes_model ? join({flags_of(*invocation.model), own}) : own;
  CLI::App app(command->summary, usage);
  if (command->takes_model) app.footer("What is left open is chosen to suit the data.");
  app.get_formatter()->column_width(36);
  for (const Argument& argument : command->arguments) add_argument(app, argument, invocation.given);
  for (const Option& option : all) add_option(app, option, invocation.given);
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    std::cout << app.help();
    return 0;
  } catch (const CLI::ParseError& error) {
    fail("{} (see {} --help)", error.what(), usage);
  }
  invocation.settings = resolve(own, {});
  invocation.settings.update(invocation.given);
  return command->run(invocation);
}

}  // namespace fg::cli
