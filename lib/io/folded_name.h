#pragma once

#include <string>
#include <string_view>

namespace iclab {

// In lower case, with `_`, `-` and runs of blanks as one space, for comparing names as people type
// them. A name that is not UTF-8 stays as it is.
std::string folded_name(std::string_view name);

}  // namespace iclab
