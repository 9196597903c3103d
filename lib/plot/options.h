#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "plot/figure.h"

namespace iclab::plot {

enum class FigureKind { curves, bars, heat_map, points };
std::vector<std::string> names_of(FigureKind);

// What is left unset is chosen from the rows.
struct PlotOptions {
  void declare(Options& options);
  // Refuses any option that is set and not among those named, as not applying to `what`.
  void allow_only(const std::vector<std::string>& names, std::string_view what) const;
  // Puts the labels, scales, limits and smoothing that were asked for on a panel.
  void apply_to(Panel& panel) const;

  std::string x;
  std::string y;
  std::string color;
  std::vector<std::string> series;
  std::vector<std::string> panel;
  std::vector<std::string> legend;
  std::vector<std::string> where;
  std::optional<FigureKind> kind;
  std::optional<bool> log_x;
  std::optional<bool> log_y;
  Limits x_limits;
  Limits y_limits;
  Limits color_limits;
  Layout layout;
  bool from_csv = false;
  std::optional<Index> smooth;
  std::string outline;
  bool y_up = false;
  std::string title;
  std::string x_label;
  std::string y_label;
  std::string tensor;
  bool report = false;
};

}  // namespace iclab::plot
