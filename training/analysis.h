// Questions to ask of a trained model.
#pragma once

#include "training/trained.h"

namespace fg::training {

/// Scores the file "DATA" with the run "RUN". `settings` hold `scoring_options`, and any of
/// `trained_options`.
Record score(const Models& models, const Settings& settings);
Options scoring_options();

/// Samples from the run "RUN". `given` holds choices among its objective's sample options and
/// `trained_options`.
List sample(const Models& models, const Settings& given, const Stream& stream);

/// The answers of the run "RUN" to the list "INPUT". `given` holds choices among its objective's
/// predict options and `trained_options`.
List predict(const Models& models, const Settings& given);

/// One group of options, of all the models' objectives.
Options options_of_all(const Models& models, Options Objective::* group);

}  // namespace fg::training
