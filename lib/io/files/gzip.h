#pragma once

#include <string>
#include <string_view>

#include "io/files/input_file.h"

namespace iclab {

// Whether a file that starts with these bytes (nine, if it has them) is compressed with gzip.
bool is_gzip(std::string_view start);

// The unpacked bytes of `start` and then of `rest`, each as soon as it can be had. Several
// compressed files may follow one another. Data that are cut or damaged are a UsageError.
ByteSource gunzipped(std::string_view start, ByteSource rest);

// The name that the file would have when unpacked.
std::string without_gzip_ending(std::string path);

}  // namespace iclab
