#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/edit/pasting.h"

namespace iclab {

struct EditOptions {
  void declare(Options& options);

  std::vector<std::string> prune;
  std::vector<std::string> keep;
  std::optional<Normaliser> attention;
  bool plain = false;
  AttentionEdits edits;
  std::vector<Index> layers;
  PasteOptions paste;
  std::optional<Index> seed;
  std::string name;
};

// The model with heads removed, its attention switched or modified, and then cut and pasted. A
// checkpoint becomes a plain model.
Model edit_model(Model model, const EditOptions& options);

}  // namespace iclab
