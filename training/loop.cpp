#include "training/loop.h"

#include <algorithm>
#include <cmath>

#include "ir/rounding.h"

namespace fg::training {
namespace {

/// Calls this long cost nothing, and still let signals and the progress bar through.
constexpr std::chrono::milliseconds chunk_time(50);
constexpr std::chrono::minutes longest_unsaved_time(5);
constexpr int64_t logged_steps = 100, validations = 10;
constexpr int64_t never = std::numeric_limits<int64_t>::max();

}  // namespace

int64_t affordable_targets(Network& network) {
  const double parameters = 1 + network.weights().parameter_count();
  return static_cast<int64_t>(std::clamp(2e11 / parameters, 1e4, 1e6));
}

Loop::Loop(const Recipe& recipe, const RunWriter& run) : recipe_(recipe), run_(run) {
  start(run.resumes() && exists(run.resume_file()));
  if (step() > learner_->steps()) {
    fail("--steps is {}, but {} has taken {}", learner_->steps(), run.path().string(), step());
  }
}

void Loop::start(bool from_checkpoint) {
  learner_.reset();
  history_ = {};
  const auto checkpoint = from_checkpoint ? Checkpoint(run_.resume_file()) : recipe_.start;
  network_.emplace(recipe_.settings, checkpoint);
  learner_ = recipe_.task->learner(*network_, recipe_.data);
  recipe_.require_all_weights_used(*network_);
  if (from_checkpoint) {
    learner_->resume(*checkpoint);
    const Record saved = parse_record(checkpoint->note("history"), run_.resume_file().string());
    history_ = {saved.integer("step"), saved.integer("best_step"), saved.real("best_loss"),
                saved.integer("setbacks"), saved.text("metrics")};
  }
}

bool Loop::finished() const {
  const int64_t patience = recipe_.settings.integer("patience");
  return step() == learner_->steps() || (patience > 0 && history_.setbacks >= patience);
}

int64_t Loop::log_interval() const { return ir::ceil_divide(learner_->steps(), logged_steps); }

int64_t Loop::eval_interval() const {
  if (!evaluates()) return never;
  if (recipe_.settings.has("eval-every")) return recipe_.settings.integer("eval-every");
  // A target costs about a third as much to score as to train on, and training should cost more.
  const int64_t scored = std::min<int64_t>(recipe_.data.val->targets(), 10'000);
  return std::max(ir::ceil_divide(learner_->steps(), validations),
                  scored / (3 * learner_->targets_per_step()));
}

int64_t Loop::save_interval() const {
  const Settings& settings = recipe_.settings;
  return settings.has("checkpoint-every") ? settings.integer("checkpoint-every") : never;
}

bool Loop::is_due(int64_t interval) const {
  return step() % interval == 0 || step() == learner_->steps();
}

void Loop::run(bool quiet) {
  Progress progress(step(), learner_->steps(), quiet);
  progress.say(fmt::format("{}: {} parameters, {} steps, in {}", recipe_.model.name,
                           network_->weights().parameter_count(), learner_->steps(),
                           run_.path().string()));
  // A kill may have come between the checkpoint and its metrics, or after newer ones.
  if (step() > 0) run_.write_metrics(history_.metrics);
  const int64_t preparatory_steps = recipe_.preparatory_steps();
  for (bool stopping = false; !finished() && !stopping;) {
    advance();
    Record metrics = {{"step", step()}};
    metrics.update(learner_->metrics());
    if (!std::isfinite(metrics.real("loss"))) fail_as_diverged();
    progress.update(step(), metrics.real("loss"));

    const bool validates = evaluates() && step() > preparatory_steps && is_due(eval_interval());
    if (validates) {
      metrics.set("val_loss", validate());
      progress.say(fmt::format("step {}  loss {:.4f}  validation {:.4f}", step(),
                               metrics.real("loss"), metrics.real("val_loss")));
    }
    if (validates || is_due(log_interval())) history_.metrics += to_json(metrics) + "\n";
    stopping = ranks_.any(runtime::stop_requested());
    const bool overdue = evaluates() && since(saved_at_) > longest_unsaved_time;
    if (validates || stopping || overdue || is_due(save_interval())) save();
  }
  if (!finished()) {
    progress.say(fmt::format("stopped and saved at step {}; --resume continues", step()));
  } else if (step() < learner_->steps()) {
    progress.say(fmt::format("stopped early: step {} validated best", history_.best_step));
  }
}

Loop::Clock::duration Loop::since(Clock::time_point time) const {
  return Clock::duration(ranks_.maximum((Clock::now() - time).count()));
}

void Loop::advance() {
  int64_t steps = std::min(chunk_, learner_->steps() - step());
  for (const int64_t interval : {log_interval(), eval_interval(), save_interval()}) {
    steps = std::min(steps, interval - step() % interval);
  }
  const Clock::time_point began = Clock::now();
  learner_->advance(steps);
  const Clock::duration took = since(began);
  if (steps == chunk_ && took < chunk_time) chunk_ *= 2;
  if (took > 4 * chunk_time) chunk_ = (steps + 1) / 2;
  finite_step_ = step();
  history_.step += steps;
}

double Loop::validate() {
  const double trained = 1.0 * std::min(eval_interval(), step()) * learner_->targets_per_step();
  const int64_t limit = std::clamp<double>(trained / 2, affordable_targets(*network_), 1e9);
  const double loss =
      recipe_.task->evaluate(*network_, *recipe_.data.val, limit).measures.real("loss");
  if (!std::isfinite(loss) || network_->non_finite_tensor()) fail_as_diverged();
  if (history_.best_step > 0 && loss >= history_.best_loss) {
    ++history_.setbacks;
    return loss;
  }
  history_.best_step = step();
  history_.best_loss = loss;
  history_.setbacks = 0;
  return loss;
}

/// The model goes first: after a kill between the two files, resuming makes the same model again.
void Loop::save() {
  if (network_->non_finite_tensor()) fail_as_diverged();
  if (history_.best_step == 0 || history_.best_step == step()) {
    network_->save(run_.model_file(), model_roles,
                   {{"format", "pt"},
                    {"step", std::to_string(step())},
                    {"vocabulary", recipe_.task->vocabulary_fingerprint()}});
  }
  const Record history = {{"step", step()},
                          {"best_step", history_.best_step},
                          {"best_loss", history_.best_loss},
                          {"setbacks", history_.setbacks},
                          {"metrics", history_.metrics}};
  network_->save(run_.resume_file(), resume_roles, {{"history", to_json(history)}});
  run_.write_metrics(history_.metrics);
  saved_at_ = Clock::now();
}

int64_t Loop::return_to_best() {
  if (history_.best_step != step()) network_->load(run_.model_file(), model_roles);
  return history_.best_step;
}

/// Watching every step would slow them all. They are repeatable, so this replays the last few.
void Loop::fail_as_diverged() {
  const int64_t noticed = step();
  const bool has_checkpoint = ranks_.any(exists(run_.resume_file()));
  start(has_checkpoint);
  const std::string kept = has_checkpoint ? fmt::format("The checkpoint of step {} is kept", step())
                                          : "Nothing was saved";
  int64_t at = std::max(step(), finite_step_);
  if (at > step()) learner_->advance(at - step());

  std::optional<std::string> tensor = network_->non_finite_tensor(), op;
  while (!tensor && !op && at < noticed) {
    op = learner_->advance_or_blame();
    tensor = network_->non_finite_tensor();
    ++at;
  }
  const std::string origin = tensor ? fmt::format("the update of the tensor '{}'", *tensor)
                                    : op.value_or("the validation loss");
  fail(
      "training diverged at step {}: values stopped being finite in {}. {}; try a lower --lr, or "
      "--clip",
      at, origin, kept);
}

}  // namespace fg::training
