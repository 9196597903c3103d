#pragma once

#include <string_view>

namespace iclab {

// Names the format of a file that starts with these bytes, if it is a known one that is not text.
// A tar archive shows only after 265 bytes.
void refuse_other_formats(std::string_view start);

// The name of the first file in a zip archive that starts so; empty for other bytes.
std::string_view first_name_in_zip(std::string_view start);

}  // namespace iclab
