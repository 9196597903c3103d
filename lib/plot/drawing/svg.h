#pragma once

#include <string>
#include <string_view>

namespace iclab::plot {

// Font sizes in pixels.
inline constexpr double kTickSize = 11;
inline constexpr double kLabelSize = 13;
inline constexpr double kTitleSize = 15;
inline constexpr std::string_view kInk = "#222";

struct Box {
  double right() const { return left + width; }
  double bottom() const { return top + height; }

  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

struct TextStyle {
  double size = kTickSize;
  std::string_view anchor = "middle";
  double angle = 0;  // degrees, anticlockwise
  std::string_view color = kInk;
};

// The elements of a drawing. Only `text` takes users' text; it escapes it.
class Svg {
 public:
  void element(std::string_view name, std::string_view attributes);
  void line(double x1, double y1, double x2, double y2, std::string_view color = kInk);
  void rectangle(const Box& box, std::string_view fill, std::string_view stroke = "none");
  // `y` is the middle of the line of text.
  void text(double x, double y, std::string_view text, const TextStyle& style = {});

  // What is drawn between these two shows only inside the box.
  void begin_clipping(const Box& box);
  void end_clipping() { body_ += "</svg>\n"; }

  // The whole file, on white, and `scale` times as large as it was drawn.
  std::string document(double width, double height, double scale = 1) const;

 private:
  std::string body_;
};

}  // namespace iclab::plot
