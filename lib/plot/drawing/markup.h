#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iclab::plot {

// Any bytes as XML or HTML text, also for a quoted attribute. Control characters other than a
// newline become spaces, and what is not UTF-8 becomes U+FFFD.
std::string escaped(std::string_view text);
std::string base64(std::string_view bytes);

// An estimate in pixels, on the wide side because the viewer picks the font.
double text_width(std::string_view text, double size);
// The text, with its middle cut out if it is wider than `width`.
std::string shortened(std::string_view text, double size, double width);
// The text in lines of at most `width`, broken after commas, or else at spaces.
std::vector<std::string> wrapped(std::string_view text, double size, double width);

// With that many significant digits, a true minus sign and a short exponent.
std::string number_text(double number, int digits);

}  // namespace iclab::plot
