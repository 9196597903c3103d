#pragma once

#include <cublasLt.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace iclab::cuda {

// A GPU reports a kernel's failure in some later call, so the message names none.
inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("the GPU failed: ") + cudaGetErrorString(status));
}

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status));
}

}  // namespace iclab::cuda
