#include "training/agreement.h"

#include "ir/error.h"
#include "runtime/ranks.h"

namespace fg::training {

void require_same(std::string_view things, const std::string& fingerprint) {
  runtime::Ranks& ranks = *runtime::world();
  if (ranks.of_first(fingerprint) != fingerprint) {
    fail("ranks 0 and {} see different {}", ranks.rank(), things);
  }
  ranks.any(false);  // nobody goes on, and writes, unless everybody does
}

void require_same(std::string_view things, const Network& network, const std::vector<Role>& roles) {
  if (runtime::world()->count() > 1) require_same(things, network.fingerprint(roles));
}

void require_same_options(const std::string& model, Settings given) {
  runtime::Ranks& ranks = *runtime::world();
  if (ranks.count() == 1) return;
  require_same("models", model);
  for (const char* own :
       {"threads", "target", "RUN", "DATA", "val", "test", "weights", "from", "output"}) {
    given.take(own);
  }
  // Both sides go through JSON, so that they are rounded alike.
  const Settings own = parse_record(to_json(given), "the options");
  const Settings first = parse_record(ranks.of_first(to_json(given)), "the options");
  Settings all = first;
  all.update(own);
  for (const auto& [name, value] : all.fields()) {
    const auto shown = [&name = name](const Settings& settings) {
      return settings.has(name) ? to_string(*settings.find(name)) : "not given";
    };
    if (first.has(name) && own.has(name) && *first.find(name) == value) continue;
    fail("--{} is {} on rank 0, but {} on rank {}", name, shown(first), shown(own), ranks.rank());
  }
}

}  // namespace fg::training
