#include "plot/drawing/svg.h"

#include <fmt/format.h>

#include <cmath>

#include "plot/drawing/markup.h"

namespace iclab::plot {

void Svg::element(std::string_view name, std::string_view attributes) {
  body_ += fmt::format("<{} {}/>\n", name, attributes);
}

void Svg::line(double x1, double y1, double x2, double y2, std::string_view color) {
  element("path",
          fmt::format(R"(d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}")", x1, y1, x2, y2, color));
}

void Svg::rectangle(const Box& box, std::string_view fill, std::string_view stroke) {
  element("rect", fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" )"
                              R"(fill="{}" stroke="{}")",
                              box.left, box.top, box.width, box.height, fill, stroke));
}

void Svg::text(double x, double y, std::string_view text, const TextStyle& style) {
  if (text.empty()) return;
  const std::string turn =
      style.angle == 0
          ? ""
          : fmt::format(R"x( transform="rotate({} {:.1f} {:.1f})")x", -style.angle, x, y);
  // Not every renderer knows dominant-baseline, so the baseline is moved here.
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" font-size="{}" text-anchor="{}" )"
                       "fill=\"{}\"{}>{}</text>\n",
                       x, y + 0.35 * style.size, style.size, style.anchor, style.color, turn,
                       escaped(text));
}

// An inner svg element clips without an id, which would clash among several figures on one page.
void Svg::begin_clipping(const Box& box) {
  body_ += fmt::format(R"(<svg x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{3:.1f}" )"
                       R"(viewBox="{0:.1f} {1:.1f} {2:.1f} {3:.1f}" overflow="hidden">)"
                       "\n",
                       box.left, box.top, box.width, box.height);
}

std::string Svg::document(double width, double height, double scale) const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                     R"(viewBox="0 0 {3:.6g} {4:.6g}" stroke-linejoin="round" )"
                     "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">\n"
                     "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{2}</svg>\n",
                     width, height, body_, std::nearbyint(width) / scale,
                     std::nearbyint(height) / scale);
}

}  // namespace iclab::plot
