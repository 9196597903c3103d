#include "plot/smoothing.h"

#include <algorithm>
#include <span>

#include "core/error.h"

namespace iclab::plot {

void smooth_curves(Panel& panel, Index reach) {
  if (panel.kind != Panel::Kind::curves) throw UsageError("--smooth applies only to curves");
  for (Series& series : panel.series) {
    if (series.is_guide) continue;
    const std::vector<Point> rough = series.points;
    for (Index i = 0; i < std::ssize(rough); ++i) {
      const Index side = std::min({reach, i, std::ssize(rough) - 1 - i});
      const auto window = std::span(rough).subspan(i - side, 2 * side + 1);
      Point& mean = series.points[i] = {rough[i].x, 0};
      for (const Point& point : window) {
        mean.y += point.y / static_cast<double>(window.size());
        mean.se += point.se / static_cast<double>(window.size());
      }
    }
  }
}

}  // namespace iclab::plot
