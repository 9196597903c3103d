#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "agreement/model_cases.h"
#include "io/records/prompt_views.h"
#include "model/model.h"
#include "model/presets/preset.h"

namespace iclab::test {

// Standard normals; each call gives new ones.
std::vector<double> normals(Index count);

template <class T>
std::vector<T> normals_of(Index count) {
  const auto values = normals(count);
  return {values.begin(), values.end()};
}

// The largest |a - b| / max(1, |b|); infinite for a NaN or for different sizes.
template <class A, class B>
double distance(const A& a, const B& b) {
  if (std::size(a) != std::size(b)) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < std::size(a); ++i) {
    const double reference = b[i];
    const double gap =
        a[i] == b[i] ? 0 : std::abs(a[i] - reference) / std::max(1.0, std::abs(reference));
    largest = std::isnan(gap) ? HUGE_VAL : std::max(largest, gap);
  }
  return largest;
}

// Checks that `work` throws a UsageError whose message holds `words`.
void check_refusal(const std::string& words, const std::function<void()>& work);

// A file that is removed with the object.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& contents = "");
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  const std::string& path() const { return path_; }
  std::string contents() const;

 private:
  std::string path_;
};

// One line of text.
Prompts parse_prompt(const std::string& json);
// The same block with another tensor.
Prompts with_tensor(const Prompts& block, const std::string& name, const Tensor& tensor);

}  // namespace iclab::test
