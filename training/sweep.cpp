#include <algorithm>
#include <atomic>
#include <iostream>
#include <ranges>
#include <thread>

#include "runtime/platform.h"
#include "training/recipe.h"
#include "training/run_folder.h"
#include "training/train.h"
#include "training/tuning.h"

namespace fg::training {
namespace {

constexpr size_t most_grid_points = 10'000;
/// Models up to this size gain little from a second thread, and many fit in memory at once.
constexpr int64_t small_model_parameters = 1'000'000;

std::vector<Settings> expand_grid(const List& axes, const Options& options) {
  std::vector<Settings> points(1);
  for (const Value& axis : axes) {
    const std::string& text = axis.as<std::string>();
    const size_t equals = text.find('=');
    const Option* option = find_option(options, text.substr(0, equals));
    if (equals == std::string::npos || equals + 1 == text.size() || option == nullptr) {
      fail("'{}' is not an option with values, as in lr=0.1,0.01", text);
    }
    std::vector<Settings> grown;
    for (const Settings& point : points) {
      for (const auto word : std::views::split(std::string_view(text).substr(equals + 1), ',')) {
        if (grown.size() == most_grid_points) fail("a grid may have {} points", most_grid_points);
        grown.emplace_back(point).set(option->name, option->parse({word.begin(), word.end()}));
      }
    }
    points = std::move(grown);
  }
  return points;
}

std::string folder_name(const Settings& point) {
  std::string name;
  for (const auto& [option, value] : point.fields()) {
    name += fmt::format("{}{}={}", name.empty() ? "" : ",", option, to_string(value));
  }
  std::ranges::replace(name, '/', '_');
  return name;
}

int64_t parallel_runs(const Model& model, Settings given, const std::vector<Settings>& points) {
  if (given.has("jobs")) return given.integer("jobs");
  given.update(points.back());  // grids usually rise
  const Recipe recipe(model, given);
  Network network = recipe.network();
  recipe.task->learner(network, recipe.data);
  const bool is_small = network.weights().parameter_count() <= small_model_parameters;
  return is_small ? runtime::usable_cores() : 1;
}

/// The point's own settings, then its report. One run's failure does not end the others.
Record train_point(const Model& model, Settings given, const Settings& point) {
  given.update(point);
  given.set("output", (std::filesystem::path(given.text("output")) / folder_name(point)).string());
  Record row = point;
  try {
    const Record report = train(model, given);
    for (const char* name : {"val_loss", "train_loss", "parameters", "interrupted", "run"}) {
      if (report.has(name)) row.set(name, report.at(name));
    }
  } catch (const std::exception& error) {
    row.set("error", error.what());
  }
  const std::string outcome = row.has("val_loss") ? to_string(row.at("val_loss")) : "no result";
  std::cerr << fmt::format("{}: {}\n", folder_name(point), outcome);
  return row;
}

double rank_of(const Value& row) {
  const auto& record = row.as<Record>();
  return record.has("val_loss") ? record.real("val_loss") : std::numeric_limits<double>::max();
}

}  // namespace

Options sweep_options() {
  Options options = run_options();
  std::erase_if(options, [](const Option& o) { return o.name == "no-eval" || o.name == "quiet"; });
  options.push_back(option::size("jobs", "Runs at a time; by default a small one on each core"));
  return options;
}

List sweep(const Model& model, const Settings& given) {
  if (!given.has("GRID")) fail("name what to vary, as in lr=0.1,0.01");
  const std::vector<Settings> points = expand_grid(given.list("GRID"), options_of(model));
  const int64_t jobs = std::min(parallel_runs(model, given, points), std::ssize(points));
  Settings shared = given;
  shared.set("quiet", true);
  shared.suggest("output",
                 default_run_path(model.name + "-sweep", existing_policy(given)).string());
  if (jobs > 1) shared.suggest("threads", std::max<int64_t>(1, runtime::usable_cores() / jobs));

  List rows(points.begin(), points.end());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < points.size() && !runtime::stop_requested(); i = next++) {
      rows[i] = train_point(model, shared, points[i]);
    }
  };
  std::vector<std::jthread> workers;
  workers.reserve(jobs);
  for (int64_t job = 0; job < jobs; ++job) workers.emplace_back(work);
  workers.clear();
  std::ranges::sort(rows, {}, rank_of);
  const auto& best = rows.front().as<Record>();
  if (best.has("error") && !runtime::stop_requested()) fail("{}", best.text("error"));
  return rows;
}

}  // namespace fg::training
