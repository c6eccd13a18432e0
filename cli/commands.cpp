#include <iostream>
#include <new>

#include "cli/command.h"
#include "cli/main.h"
#include "runtime/platform.h"
#include "runtime/ranks.h"

namespace fg {

int main(int argc, const char* const* argv, const Models& models) {
  runtime::reserve_standard_streams();
  std::shared_ptr<runtime::Ranks> ranks;
  const auto complain = [&ranks](std::string_view message) {
    if (!ranks || ranks->speaks_for_failure()) std::cerr << fmt::format("error: {}\n", message);
  };
  try {
    ranks = runtime::world();
    // The first rank prints for all of them, and decides the status.
    if (!ranks->is_first()) std::cout.setstate(std::ios::failbit);
    const std::vector<cli::Command> commands = {
        cli::train_command(),         cli::eval_command(models),    cli::sample_command(models),
        cli::predict_command(models), cli::nearest_command(models), cli::lr_find_command(),
        cli::sweep_command(),         cli::embeddings_command(),    cli::report_command(models),
        cli::export_command(models),  cli::bench_command(),         cli::inspect_command(),
        cli::opt_command(),
    };
    const int status = cli::dispatch(argc, argv, commands, models);
    if (!ranks->is_first()) return 0;
    if (status == 0 && !std::cout.flush()) fail("could not write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return 1;
}

}  // namespace fg
