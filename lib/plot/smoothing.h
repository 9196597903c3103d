#pragma once

#include "core/index.h"
#include "plot/figure.h"

namespace iclab::plot {

// Each point becomes the mean of itself and `reach` points on each side, or as many as both sides
// have, so a trend is not shifted. Errors are averaged too, as neighbours are not independent.
// Guides stay exact.
void smooth_curves(Panel& panel, Index reach);

}  // namespace iclab::plot
