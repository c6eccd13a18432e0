// The commands that train: train, lr-find and sweep.
#include "cli/command.h"
#include "runtime/platform.h"
#include "training/train.h"
#include "training/tuning.h"

namespace fg::cli {
namespace {

Argument training_data() { return {"DATA", "The file to train on"}; }

/// What a shell reports for a command that Ctrl-C ended.
int status_unless_stopped() { return runtime::stop_requested() ? 130 : 0; }

}  // namespace

Command train_command() {
  return {.name = "train",
          .summary = "Train a model on a file, and save the run",
          .takes_model = true,
          .spans_ranks = true,
          .arguments = {training_data()},
          .options = training::run_options(),
          .run = [](const Invocation& in) {
            const Record report = training::train(*in.model, in.given);
            in.print(report);
            return report.has("interrupted") ? status_unless_stopped() : 0;
          }};
}

Command lr_find_command() {
  return {.name = "lr-find",
          .summary = "Try learning rates on a log scale, and suggest one",
          .takes_model = true,
          .arguments = {training_data()},
          .options = training::rate_search_options(),
          .run = [](const Invocation& in) {
            const Record report = training::find_learning_rate(*in.model, in.given);
            in.print(report, format_table(report.list("curve")) +
                                 fmt::format("\ntry --lr {:.2g}\n", report.real("lr")));
            return 0;
          }};
}

Command sweep_command() {
  return {
      .name = "sweep",
      .summary = "Train a grid of options, and rank the runs by validation loss",
      .takes_model = true,
      .arguments = {training_data(),
                    {"GRID", "What to vary, as in lr=0.1,0.01 context=2,3", Argument::Count::any}},
      .options = training::sweep_options(),
      .run = [](const Invocation& in) {
        const List runs = training::sweep(*in.model, in.given);
        in.print({{"runs", runs}}, format_table(runs));
        return status_unless_stopped();
      }};
}

}  // namespace fg::cli
