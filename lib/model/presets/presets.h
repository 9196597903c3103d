#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nn/spec.h"

namespace iclab {

enum class Preset { gpt2, linear, lsa, counting, attention };
inline Names names_of(Preset /*unused*/) {
  return {"gpt2", "linear", "lsa", "counting", "attention"};
}
std::string summary_of(Preset preset);

enum class NormPlace { none, pre, post };
inline Names names_of(NormPlace /*unused*/) { return {"none", "pre", "post"}; }

enum class Mixing { lin, dot, bos };
inline Names names_of(Mixing /*unused*/) { return {"lin", "dot", "bos"}; }

enum class Embeddings { learned, frozen };
inline Names names_of(Embeddings /*unused*/) { return {"learned", "frozen"}; }

// The choices that can differ between layers.
struct LayerOptions {
  Preset preset = Preset::gpt2;
  Index heads = 1;
  std::optional<Index> mlp_width{};
  Activation activation = Activation::gelu;
  Normaliser attention = Normaliser::softmax;
  std::optional<Mask> mask{};
  NormPlace norm = NormPlace::pre;
  bool skip = true;
  Modifications modified{};

  void declare(Options& options);
  bool has_raw_tokens() const { return preset == Preset::lsa || preset == Preset::attention; }
};

// What the prompts say about a model's sizes.
struct PromptSizes {
  Index dim = 0;  // 0 for tokens
  Index label_dim = 1;
  Index length = 0;            // the longest
  bool labels_follow = false;  // each label is the next input
  Index vocab = 0;
  Index classes = 0;            // 0 where the labels are not all class numbers
  bool has_categories = false;  // the prompts say that their labels are classes, and not numbers
};

// The options of one preset. Those left unset follow from the prompts.
struct ArchOptions {
  explicit ArchOptions(Preset preset);
  void declare(Options& options);

  LayerOptions layer;
  Index layers = 1;
  Index width = 64;
  PqEntries params = PqEntries::dense;
  Mixing mixing = Mixing::dot;
  bool softmax = false;
  Embeddings embeddings = Embeddings::learned;
  std::optional<double> embedding_noise;
  std::optional<Layout> layout;
  LabelToken label_token = LabelToken::padded;
  Positions positions = Positions::none;
  bool tie_layers = false;
  std::vector<std::string> per_layer;
  std::optional<Loss> loss;
  std::optional<Index> context, vocab, classes;
};

// Fills in the options that were left unset, and expands them.
Spec expand_preset(ArchOptions& options, const PromptSizes& sizes);

}  // namespace iclab
