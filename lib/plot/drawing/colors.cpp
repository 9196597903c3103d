#include "plot/drawing/colors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace iclab::plot {
namespace {

// Okabe and Ito's, without the yellow that is lost on white.
constexpr std::string_view kColors[] = {"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                        "#E69F00", "#56B4E9", "#000000"};
constexpr std::string_view kDashes[] = {"none", "7 3", "2 2", "8 2 2 2", "4 4", "11 3"};
constexpr std::string_view kMarkers[] = {"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z",
                                         "m-2.7-2.7h5.4v5.4h-5.4z", "m0-4 3.7 6.4h-7.4z",
                                         "m0-4 4 4-4 4-4-4z", "m0 4 3.7-6.4h-7.4z"};

// Evenly spaced stops of viridis, and of ColorBrewer's RdBu.
constexpr int kViridis[] = {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C,
                            0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725};
constexpr int kBlueToRed[] = {0x2166AC, 0x4393C3, 0x92C5DE, 0xD1E5F0, 0xF7F7F7,
                              0xFDDBC7, 0xF4A582, 0xD6604D, 0xB2182B};

}  // namespace

SeriesStyle series_style(std::size_t number) {
  return {std::string(kColors[number % std::size(kColors)]), kDashes[number % std::size(kDashes)],
          kMarkers[number % std::size(kMarkers)]};
}

SeriesStyle shaded_style(double shade) {
  const ColorScale scale(0, 1);
  return {scale.color(scale.level(0.92 * shade)), "none", ""};  // its last yellow is lost on white
}

ColorScale::ColorScale(double low, double high, bool diverges)
    : diverges_(diverges), low_(std::max(low, -1e300)), high_(std::min(high, 1e300)) {}

ColorScale::ColorScale(double low, double high) : ColorScale(low, high, low < 0 && high > 0) {
  if (diverges_) {
    high_ = std::max(high_, -low_);
    low_ = -high_;
  } else if (high_ - low_ <= 1e-10 * std::abs(high_)) {
    high_ = low_ == 0 ? 1 : std::max(high_, 0.0);
    low_ = std::min(low_, 0.0);
  }
}

ColorScale ColorScale::between(double low, double high) { return {low, high, low == -high}; }

int ColorScale::level(double value) const {
  const double fraction = std::clamp((value - low_) / (high_ - low_), 0.0, 1.0);
  return static_cast<int>(std::lround(fraction * (kLevels - 1)));
}

std::string ColorScale::color(int level) const {
  const int* stops = diverges_ ? kBlueToRed : kViridis;
  const double place = 8.0 * level / (kLevels - 1);
  const int stop = std::min(static_cast<int>(place), 7);
  std::string text = "#";
  for (const int shift : {16, 8, 0}) {
    const double channel =
        std::lerp(stops[stop] >> shift & 255, stops[stop + 1] >> shift & 255, place - stop);
    text += fmt::format("{:02x}", std::lround(channel));
  }
  return text;
}

bool ColorScale::is_dark(int level) const {
  const double fraction = static_cast<double>(level) / (kLevels - 1);
  return diverges_ ? std::abs(fraction - 0.5) > 0.4 : fraction < 0.52;
}

}  // namespace iclab::plot
