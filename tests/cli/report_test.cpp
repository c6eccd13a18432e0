// The data that `report` puts into its page.
#include <numeric>
#include <set>

#include "tests/cli/command_test.h"

namespace fg::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Report : public CommandTest {
 protected:
  /// The data ends where a browser would end it: at the first "</".
  Record page_of(const std::string& arguments) {
    html = folder.read(report("report " + arguments).text("report"));
    const size_t start = html.find('>', html.find("<script id=\"data\"")) + 1;
    return parse_record(html.substr(start, html.find("</", start) - start), "the page");
  }

  static const Record& named(const List& rows, const std::string& name) {
    for (const Value& row : rows) {
      if (row.as<Record>().text("name") == name) return row.as<Record>();
    }
    throw std::runtime_error("the page has no " + name);
  }

  static int64_t total(const List& numbers) {
    return std::accumulate(numbers.begin(), numbers.end(), int64_t{0},
                           [](int64_t sum, const Value& x) { return sum + x.as<int64_t>(); });
  }

  std::string html;
};

TEST_F(Report, ShowsAnMlpAndLeavesTheRunAlone) {
  report(tiny_mlp + "--steps 300 -o run");
  const std::string weights = folder.read("run/model.safetensors");
  const Record page = page_of("run");
  EXPECT_TRUE(folder.read("run/model.safetensors") == weights);
  EXPECT_EQ(page.list("metrics").back().as<Record>().integer("step"), 300);
  EXPECT_EQ(page.list("embedding").size(), 6);
  EXPECT_FALSE(page.list("kernels").empty());
  const Record& hidden = named(page.list("activations"), "hidden");
  EXPECT_EQ(total(hidden.record("values").list("counts")), 8 * 8);
  EXPECT_GT(hidden.real("saturation"), 0);
  EXPECT_GT(hidden.record("gradients").real("deviation"), 0);
  EXPECT_FALSE(named(page.list("activations"), "logits").has("saturation"));
  // The gradients of a softmax's logits, and so of their bias, sum to zero.
  EXPECT_NEAR(named(page.list("parameters"), "output.bias").record("gradients").real("mean"), 0,
              1e-7);
  EXPECT_GT(page.record("update_ratios").real("hidden.weight"), 0);
}

TEST_F(Report, MarksSamplesThatAreItemsOfTheData) {
  report(tiny_mlp + "--steps 300 -o run");
  // The other words are only parts of these items.
  folder.write("some.txt", "abc\nbad\ndeeded\ncabc\n");
  std::set<bool> verdicts;
  const Record page = page_of("run some.txt");
  for (const Value& sample : page.list("samples")) {
    const auto& line = sample.as<List>().at(0).as<Record>();
    if (line.text("text").empty()) continue;
    EXPECT_EQ(line.flag("copied"), line.text("text") == "abc" || line.text("text") == "bad");
    verdicts.insert(line.flag("copied"));
  }
  EXPECT_EQ(verdicts.size(), 2);
}

TEST_F(Report, ShowsCausalAttentionOnTheLongestItemAndNoPadding) {
  folder.write("two.txt", "ed\ndeed\n");
  report(tiny_gpt + "--steps 5 --no-eval -o run");
  const Record page = page_of("run two.txt");
  const Record& layer = named(page.list("attention"), "attention 0");
  EXPECT_EQ(layer.list("labels"), (List{"\n", "d", "e", "e", "d"}));
  ASSERT_EQ(layer.list("heads").size(), 2);
  const auto& rows = layer.list("heads")[1].as<List>();
  EXPECT_EQ(rows.at(0).as<List>(), (List{100, 0, 0, 0, 0}));
  EXPECT_NEAR(total(rows.at(4).as<List>()), 100, 3);
  EXPECT_EQ(total(named(page.list("activations"), "h.0").record("values").list("counts")),
            (3 + 5) * 8);
}

TEST_F(Report, TokensStayText) {
  folder.write("tags.txt", "<script>alert(1)</script> <!-- <img/src=x>\n</SCRIPT> &amp;\n");
  report("train mlp tags.txt --val tags.txt --tokens word --steps 50 -o '<b>'");
  const std::string labels = to_json(page_of("'<b>' -o page.html").list("embedding"));
  for (const char* markup : {"<script>alert(1)</script>", "<!--", "<img/src=x>", "</SCRIPT>"}) {
    EXPECT_THAT(labels, HasSubstr(markup));
    EXPECT_THAT(html, Not(HasSubstr(markup)));
  }
  for (const char* absent : {"<b>", "innerHTML", "insertAdjacentHTML", "src=\"", "href"}) {
    EXPECT_THAT(html, Not(HasSubstr(absent)));
  }
}

TEST_F(Report, DoesWithoutDataOrAGraph) {
  report("train ngram words.txt -o counts");
  EXPECT_EQ(page_of("counts").list("samples").size(), 10);
  report(tiny_mlp + "--steps 5 -o run");
  remove(folder / "words.txt");
  const Record page = page_of("run");
  EXPECT_FALSE(page.has("activations"));
  EXPECT_EQ(page.list("embedding").size(), 6);
  expect_refusal("report run words.txt", {"words.txt"});
}

TEST_F(Report, ShowsWhatAUsersModelWatches) {
  program = FUSEGRAD_EXAMPLES "/custom_model";
  report("train gated words.txt --width 8 --steps 5 --no-eval -o run");
  EXPECT_EQ(named(page_of("run").list("activations"), "second").text("shape"), "[32, 8]");
}

}  // namespace
}  // namespace fg::testing
