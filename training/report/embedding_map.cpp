#include "training/report/embedding_map.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <valarray>

namespace fg::training {
namespace {

constexpr size_t most_mapped_classes = 150;
constexpr int power_iterations = 200;

using Point = std::valarray<double>;

/// Each point's place along the direction of greatest variance, which is then taken out of them.
std::vector<double> take_component(std::vector<Point>& points) {
  const auto squares = [](const Point& point) { return (point * point).sum(); };
  Point direction = *std::ranges::max_element(points, {}, squares);
  for (int i = 0; i < power_iterations; ++i) {
    Point next(direction.size());
    for (const Point& point : points) next += point * (point * direction).sum();
    direction = next / std::max(std::sqrt(squares(next)), 1e-300);
  }
  std::vector<double> places;
  for (Point& point : points) {
    places.push_back((point * direction).sum());
    point -= direction * places.back();
  }
  return places;
}

}  // namespace

List embedding_map(const Embeddings& embeddings, std::vector<int64_t> counts) {
  counts.resize(embeddings.labels().size());
  std::vector<int64_t> ids(counts.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::sort(ids, {}, [&](int64_t id) { return std::pair(-counts[id], id); });
  ids.resize(std::min(ids.size(), most_mapped_classes));

  std::vector<Point> points;
  Point mean(embeddings.row(0).size());
  for (const int64_t id : ids) {
    std::ranges::copy(embeddings.row(id), std::begin(points.emplace_back(mean.size())));
    mean += points.back() / static_cast<double>(ids.size());
  }
  for (Point& point : points) point -= mean;
  const std::vector<double> x = take_component(points), y = take_component(points);
  List map;
  map.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    map.emplace_back(Record{{"label", embeddings.labels()[ids[i]]}, {"x", x[i]}, {"y", y[i]}});
  }
  return map;
}

}  // namespace fg::training
