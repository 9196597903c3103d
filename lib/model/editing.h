#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace iclab {

struct EditOptions {
  void declare(Options& options);

  std::vector<std::string> prune;
  std::vector<std::string> keep;
  std::optional<Normaliser> attention;
  std::vector<Index> layers;
  std::string name;
};

// The model with heads removed and its attention switched. A checkpoint becomes a plain model.
Model edit_model(Model model, const EditOptions& options);

}  // namespace iclab
