// Apart from the other helpers, so that the kernels' tests link without the rest of the library.
#include "math/simd/kernels.h"
#include "support/helpers.h"

namespace iclab::test {

std::vector<double> normals(Index count) {
  static Index calls = 0;
  std::vector<float> values(count);
  kernels<float>().random_normals({.key = 1, .first = calls++}, count, values.data());
  return {values.begin(), values.end()};
}

}  // namespace iclab::test
