#include <fmt/format.h>

#include "plot/plot.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

using Labels = std::vector<std::string>;

// From the fields of rows of one kind, with ' for ".
plot::Figure figure_of(const std::string& kind, const Labels& rows,
                       const plot::PlotOptions& options = {}) {
  std::string text;
  for (const auto& fields : rows)
    text.append("{'kind':'").append(kind).append("',").append(fields).append("}\n");
  std::ranges::replace(text, '\'', '"');
  const ScratchFile file(text);
  return plot::read_figure({file.path()}, options);
}

TEST_CASE("seeds are averaged with the error across them, and one row keeps its own") {
  const auto figure = figure_of("risk", {"'examples':2,'value':7,'se':0.25,'model':{'seed':0}",
                                         "'examples':1,'value':1,'se':9,'model':{'seed':0}",
                                         "'examples':1,'value':3,'se':9,'model':{'seed':1}"});
  REQUIRE(figure.panels.size() == 1);
  REQUIRE(figure.panels[0].series.size() == 1);
  const auto& points = figure.panels[0].series[0].points;
  REQUIRE(points.size() == 2);
  CHECK(points[0].x == 1);
  CHECK(points[0].y == 2);
  CHECK(points[0].se == doctest::Approx(1));
  CHECK(points[1].se == 0.25);
}

TEST_CASE("smoothing is centred, keeps the ends, and leaves a bound exact") {
  Labels rows;
  for (const int n : {0, 1, 2, 3, 4, 5})
    rows.push_back(
        fmt::format("'claim':'c','dim':{0},'value':{1},'se':{0},'bound':{1}", n, 3 * n * n));
  plot::PlotOptions options;
  options.smooth = 2;
  const auto series = figure_of("check", rows, options).panels.at(0).series;
  // The mean of 3 (n + k)^2 over |k| <= r is 3 n^2 + r (r + 1).
  const std::array added{0, 2, 6, 6, 2, 0};
  for (int n = 0; n < 6; ++n) {
    CHECK(series.at(0).points.at(n).y == doctest::Approx(3 * n * n + added[n]));
    CHECK(series.at(0).points.at(n).se == doctest::Approx(n));
    CHECK(series.at(1).points.at(n).y == 3 * n * n);
  }
}

TEST_CASE("different models become series and different tasks panels, named once") {
  Labels rows;
  for (const std::string task : {"'task':{'zeta':0}", "'task':{'zeta':0.4}"}) {
    for (const char* model : {"{'width':8,'heads':1}", "{'width':64,'heads':8}"}) {
      for (const char* examples : {"1", "2"})
        rows.push_back(task + ",'method':'model','value':1,'model':" + model +
                       ",'examples':" + examples);
    }
  }
  const auto figure = figure_of("risk", rows);
  CHECK(figure.legend == Labels{"model, heads = 1", "model, heads = 8"});
  REQUIRE(figure.panels.size() == 2);
  CHECK(figure.panels[1].title == "zeta = 0.4");
}

TEST_CASE("a tuned setting is a result, and a given one a condition") {
  const auto figure =
      figure_of("risk", {"'method':'ridge','value':1,'lambda':0.1,'tuned':true,'task':{'seed':0}",
                         "'method':'ridge','value':3,'lambda':0.2,'tuned':true,'task':{'seed':1}",
                         "'method':'ols','value':5"});
  CHECK(figure.panels[0].columns == Labels{"ridge", "ols"});
  CHECK(figure.panels[0].series[0].points[0].y == 2);
  CHECK(figure_of("risk", {"'value':1,'lambda':0.1", "'value':3,'lambda':0.2"}).panels[0].x_label ==
        "lambda");
}

TEST_CASE("rows that name their tuned settings keep only the given ones apart") {
  Labels rows;
  for (const int examples : {1, 2}) {
    const std::string shared = fmt::format("'value':1,'tuned':true,'examples':{}", examples);
    for (const char* given : {"0.5", "2"})
      rows.push_back(fmt::format("{},'method':'gd','tuned_settings':'steps','rate':{},'steps':{}",
                                 shared, given, examples));
    rows.push_back(fmt::format("{},'method':'pre-gd','tuned_settings':'steps,rate','rate':{}",
                               shared, examples));
  }
  CHECK(figure_of("risk", rows).legend == Labels{"gd, rate = 0.5", "gd, rate = 2", "pre-gd"});
}

TEST_CASE("a baseline that is the same for each value of an axis is one series") {
  Labels rows;
  for (const int layers : {1, 2}) {
    for (const int examples : {1, 2}) {
      const std::string shared =
          fmt::format("'se':0.5,'layers':{},'examples':{}", layers, examples);
      rows.push_back(shared + ",'method':'model','value':1");
      rows.push_back(fmt::format("{},'method':'ols','value':{}", shared, examples));
      rows.push_back(fmt::format("{},'method':'knn','value':{}", shared, layers));
    }
  }
  const auto figure = figure_of("risk", rows);
  CHECK(figure.legend == Labels{"model, layers = 1", "model, layers = 2", "ols", "knn, layers = 1",
                                "knn, layers = 2"});
  CHECK(figure.panels.at(0).series.at(2).points.at(1).se == 0.5);
}

TEST_CASE("probes by position have a panel for each layer, unless the options say otherwise") {
  Labels rows;
  for (const std::string layer : {"0", "1"}) {
    for (const char* position : {"0", "1", "2"})
      rows.push_back("'method':'model','value':1,'layer':" + layer + ",'position':" + position);
  }
  const auto figure = figure_of("probe", rows);
  REQUIRE(figure.panels.size() == 2);
  CHECK(figure.panels[1].x_label == "position");
  CHECK(figure.panels[1].title == "layer = 1");
  plot::PlotOptions options;
  options.series = {"position"};
  CHECK(figure_of("probe", rows, options).panels.at(0).x_label == "layer");
}

TEST_CASE("a baseline is a level in every panel of models") {
  plot::PlotOptions options;
  options.x = "model.heads";
  options.panel = {"model.layers"};
  const auto figure =
      figure_of("risk",
                {"'method':'model','value':1,'model':{'heads':1,'layers':1}",
                 "'method':'model','value':2,'model':{'heads':1,'layers':2}",
                 "'method':'ridge','value':5,'se':0.5", "'method':'ridge','value':5,'se':0.5"},
                options);
  REQUIRE(figure.panels.size() == 2);
  for (const auto& panel : figure.panels) {
    REQUIRE(panel.series.size() == 2);
    CHECK(panel.series[1].is_level);
    CHECK(panel.series[1].points[0].se == 0.5);
  }
}

TEST_CASE("excess hides mse unless it is asked for, and other metrics get a panel each") {
  const Labels rows{"'metric':'mse','value':2", "'metric':'excess','value':1"};
  REQUIRE(figure_of("risk", rows).panels.size() == 1);
  CHECK(figure_of("risk", rows).panels[0].y_label == "excess risk");
  plot::PlotOptions options;
  options.panel = {"metric"};
  CHECK(figure_of("risk", rows, options).panels.size() == 2);
  CHECK(figure_of("risk", {"'metric':'accuracy','value':1", "'metric':'cross_entropy','value':2"})
            .panels.size() == 2);
}

TEST_CASE("masked heads make a map of the change in risk, which compares across layers") {
  // The head of layer 1 has all of its layer's importance, and a thirtieth of the largest effect.
  const Labels rows{
      "'metric':'mse','value':1",
      "'metric':'mse','layer':1,'head':0,'delta':0.1,'importance':1,'intervention':'c'",
      "'metric':'mse','layer':0,'head':1,'delta':3,'importance':0.75,'intervention':'b'",
      "'metric':'mse','layer':0,'head':0,'delta':1,'importance':0.25,'intervention':'a'"};
  const auto figure = figure_of("risk", rows);
  REQUIRE(figure.panels.size() == 1);
  const auto& map = figure.panels[0];
  CHECK(map.color_label == "change in mse");
  CHECK(map.rows == Labels{"0", "1"});
  REQUIRE(map.cells.size() == 4);
  CHECK(std::vector(map.cells.begin(), map.cells.end() - 1) == std::vector{1.0, 3.0, 0.1});
  CHECK(std::isnan(map.cells[3]));

  plot::PlotOptions options;
  options.color = "importance";
  const auto shares = figure_of("risk", rows, options).panels.at(0);
  CHECK(shares.color_label == "share of layer");
  CHECK(shares.cells[2] == 1);
}

TEST_CASE("a heat map can rise, and outline the cells where a column is true") {
  plot::PlotOptions options{};
  options.x = "d";
  options.y = "p";
  options.color = "value";
  options.outline = "solved";
  options.y_up = true;
  const Labels rows{"'d':1,'p':1,'value':1,'solved':false", "'d':1,'p':8,'value':2,'solved':true"};
  const auto figure = figure_of("risk", rows, options);
  REQUIRE(figure.panels.size() == 1);
  CHECK(figure.panels[0].rows == Labels{"8", "1"});
  CHECK(figure.panels[0].cells == std::vector{2.0, 1.0});
  CHECK(figure.panels[0].outlined == std::vector{true, false});
  options.color.clear();
  options.kind = plot::FigureKind::points;
  check_refusal("only to heat maps", [&] { figure_of("risk", rows, options); });
}

TEST_CASE("each quantity of a check has its own x, and its bound as a guide") {
  const auto figure = figure_of("check", {"'quantity':'a','dim':2,'value':1,'bound':4",
                                          "'quantity':'a','dim':3,'value':2,'bound':5",
                                          "'quantity':'b','value':1,'expected':1"});
  REQUIRE(figure.panels.size() == 2);
  CHECK(figure.panels[0].x_label == "dim");
  REQUIRE(figure.panels[0].series.size() == 2);
  CHECK(figure.panels[0].series[1].is_guide);
  CHECK(figure.panels[0].series[1].points[1].y == 5);
  CHECK(figure.panels[1].kind == plot::Panel::Kind::bars);
}

}  // namespace
}  // namespace iclab::test
