#pragma once

#include "core/tensor.h"
#include "io/files/input_file.h"

// NumPy's .npz files, which are zip archives of .npy files, stored or compressed.
namespace iclab {

bool npz_follows(InputFile& input);
// Reads to the end of the input, which need not be a regular file.
TensorMap read_npz(InputFile& input);
// The same, for a caller that reads each array, whole, from the .npy file that it is given.
void for_npz_arrays(InputFile& input,
                    const std::function<void(const std::string& name, InputFile& array)>& read);

}  // namespace iclab
