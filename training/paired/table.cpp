#include "training/paired/table.h"

#include "training/text/digest.h"

namespace fg::training {
namespace {

class TableInputs : public Inputs {
 public:
  TableInputs(std::string name, Array rows, int64_t vocabulary)
      : name_(std::move(name)), rows_(std::move(rows)), vocabulary_(vocabulary) {}

  int64_t size() const override { return rows_.shape().front(); }

  Input gather(const Tensor& indices, int64_t /*longest*/, const Settings& settings,
               Phase phase) const override {
    const Graph graph = indices.graph();
    if (!graph.weights().contains(name_)) graph.weights().adopt(name_, rows_, Role::data);
    return {graph.stored(name_)[indices], {}, vocabulary_, settings, phase == Phase::training};
  }

  std::string fingerprint() const override {
    Digest digest;
    digest.add(rows_.bytes());
    return digest.hex();
  }

 private:
  std::string name_;
  Array rows_;
  int64_t vocabulary_;
};

}  // namespace

std::unique_ptr<Inputs> table_inputs(std::string name, Array rows, int64_t vocabulary) {
  return std::make_unique<TableInputs>(std::move(name), std::move(rows), vocabulary);
}

}  // namespace fg::training
