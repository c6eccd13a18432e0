#include "training/ship.h"

#include <algorithm>
#include <ranges>

#include "frontend/c_header.h"
#include "training/descent.h"

namespace fg::training {

Options export_options() {
  using namespace option;
  return {
      text("output", "The folder for the object file and its header"),
      text("name", "Of the files, and the start of every name in them").or_else("model"),
      text("functions", "Among decode, forward and train, with commas between").or_else("decode"),
      text("triple", "Another machine, such as arm64-apple-macos11 or x86_64-pc-windows-msvc"),
      size("batch", "Examples for forward and train; by default the run's"),
      real("lr", "The rate that train starts with; by default a tenth of the run's"),
      size("threads", "More than one needs the small runtime").between(1, 1024).or_else(1),
  };
}

Record export_run(const Models& models, const Settings& given) {
  const Settings own = resolve(export_options(), given);
  if (!own.has("output")) fail("name the folder to export to with -o");
  require_c_name(own.text("name"));
  const Trained trained(given.text("RUN"), models, given);
  Settings settings = steady_descent(trained);
  settings.set("lr", settings.real("lr") / 10);
  settings.update(own);
  settings.set("accumulate", 1);

  std::vector<std::string> functions;
  for (const auto part : std::views::split(own.text("functions"), ',')) {
    functions.emplace_back(part.begin(), part.end());
  }
  Network network(settings, trained.weights);
  const Shipment shipment = trained.task->ship(network, own.text("name"), functions);
  const ExportedFiles files = export_c(shipment.functions, own.text("output"),
                                       {.name = own.text("name"),
                                        .compile = compile_options(settings),
                                        .triple = own.has("triple") ? own.text("triple") : "",
                                        .appendix = shipment.appendix});
  return {{"header", files.header.string()},
          {"object", files.object.string()},
          {"object_bytes", file_size(files.object)},
          {"workspace_bytes", files.workspace_bytes}};
}

}  // namespace fg::training
