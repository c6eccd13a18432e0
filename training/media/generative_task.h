// Making pictures or sounds from a prompt. A codec first learns a short code for them, and then the
// model proper learns to make that code.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "training/media/codec.h"
#include "training/media/media_source.h"
#include "training/paired/paired_task.h"

namespace fg::training {

/// The first of a pair is the picture or the sound, and the second is its prompt.
class GenerativeTask : public PairedTask {
 public:
  /// A sample that is not told how many to make makes `copies` for each prompt.
  GenerativeTask(const InputKind& medium, const InputKind& prompts, Codec codec, int64_t copies,
                 const std::optional<Record>& vocabulary);

  /// Adds the prompts that a sample takes if it is given none.
  Record vocabulary() const override;
  /// One, for the codec.
  Stages preparations(const Splits& data, const Settings& settings) const override;
  /// "codec_error": the mean squared difference between the inputs and what the codec makes of
  /// them.
  Record measure(Network& network, const Dataset& data) const override;
  /// Both write files, and return their names.
  List sample(Network& network, const Settings& settings, const Stream& stream) const override;
  List predict(Network& network, const List& arguments, const Settings& settings) const override;

 protected:
  /// Gives the codes that the model makes for the prompts at these indices. Its random numbers
  /// depend on the seed and the index alone.
  using Maker = std::function<Array(std::span<const int32_t> indices)>;

  /// What the model proper learns to make of these inputs.
  Tensor codes_of(const Input& inputs) const;
  /// For batches of codes of that shape. `settings` hold the objective's sample options.
  virtual Maker maker(Network& network, const Inputs& prompts, const Shape& shape,
                      const Settings& settings) const = 0;

 private:
  void learn(const std::vector<Row>& rows, const Settings& settings) override;
  std::unique_ptr<Dataset> codec_set(const Dataset& data) const;
  Tensor varied(const Input& inputs) const;
  /// The elements of a picture or a sound for each prompt.
  std::vector<std::vector<float>> make(Network& network, const Inputs& prompts,
                                       const Settings& settings) const;
  /// The file that each prompt's sample went to.
  std::vector<std::string> make_files(Network& network, std::span<const Entry> prompts,
                                      const Settings& settings) const;

  Codec codec_;
  int64_t copies_;
  std::vector<std::string> usual_prompts_;  // sorted
};

/// Other values, with the rest of `input`.
Input with_values(const Input& input, const Tensor& values);

/// Completes an objective whose `start` makes such tasks. `making` are the options of their makers.
Objective generative_objective(const InputKind& medium, const InputKind& prompts,
                               const Options& making, decltype(Objective::start) start);

}  // namespace fg::training
