// Defines, trains and samples Bengio's MLP in the DSL alone. Give it a file with one word a line.
#include <fusegrad/fusegrad.h>

#include <fstream>
#include <iostream>

constexpr int context = 3, letters = 27;  // 0 stands before and after a word; 1 to 26 are a to z

fg::Tensor mlp(const fg::Graph& g, const fg::Tensor& tokens) {
  auto embedding = g.parameter("C", {letters, 10}, fg::init::normal());
  auto w1 = g.parameter("W1", {context * 10, 200}, fg::init::kaiming());
  auto w2 = g.parameter("W2", {200, letters}, fg::init::normal(0.01));
  return matmul(tanh(matmul(embedding[tokens].flatten(1), w1)), w2);
}

int main(int argc, char** argv) {
  std::vector<int32_t> rows;  // each is a context and the letter after it
  std::ifstream file(argc == 2 ? argv[1] : "");
  for (std::string word; file >> word;) {
    std::vector<int32_t> ids(context);
    for (char c : word + ".") ids.push_back(c >= 'a' && c <= 'z' ? c - 'a' + 1 : 0);
    for (auto i = ids.begin(); i + context < ids.end(); ++i)
      rows.insert(rows.end(), i, i + context + 1);
  }
  const int64_t count = std::ssize(rows) / (context + 1);
  if (count == 0) return std::cerr << "usage: names FILE_OF_WORDS\n", 1;

  fg::Graph g;
  auto batch = g.table("rows", rows, {count, context + 1})[fg::randint(g, count, {32})];
  auto loss = cross_entropy(mlp(g, batch.slice(1, 0, context)), batch.select(1, context));
  auto train = fg::compile(minimize(loss, fg::Sgd{.lr = 0.1}));
  std::cout << "loss " << train.run(std::max<int64_t>(count / 4, 1000))["loss"].item() << "\n";

  fg::Graph s(g.weights());
  s.set_random_clock(s.counter("draws"));
  auto recent = s.state("recent", fg::i32, {1, context});
  auto next = categorical(mlp(s, recent)).reshape({1, 1});
  s.update(recent, where(next == 0, 0, fg::cat({recent.slice(1, 1, context), next}, 1)));
  auto draw = fg::compile(next);
  for (int words = 0; words < 10;) {
    const int id = draw().front().item<int32_t>();
    std::cout << (id == 0 ? '\n' : static_cast<char>('a' + id - 1));
    words += id == 0;
  }
}
