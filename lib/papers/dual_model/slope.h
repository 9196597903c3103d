#pragma once

#include <cmath>
#include <vector>

#include "papers/claim.h"

namespace iclab {

// The least-squares slope of log y against log x, from independent estimates of y.
class LogLogSlope {
 public:
  void add(double x, double y, double se) { points_.push_back({std::log(x), std::log(y), se / y}); }

  // Needs two different x.
  Estimate estimate() const {
    double centre = 0;
    for (const Point& point : points_) centre += point.x / static_cast<double>(points_.size());
    double spread = 0;
    Estimate slope{0, 0};
    for (const Point& point : points_) {
      spread += (point.x - centre) * (point.x - centre);
      slope.value += (point.x - centre) * point.y;
      slope.se = std::hypot(slope.se, (point.x - centre) * point.se);
    }
    return {slope.value / spread, slope.se / spread};
  }

 private:
  struct Point {
    double x, y, se;
  };
  std::vector<Point> points_;
};

}  // namespace iclab
