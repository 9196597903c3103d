#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nn/spec.h"

namespace iclab {

struct Preset;

enum class NormPlace { none, pre, post };
inline Names names_of(NormPlace /*unused*/) { return {"none", "pre", "post"}; }

// The first three are those of the encoder, and the others settings of attention.
enum class PositionScheme { none, learned, sinusoidal, rope, alibi };
inline Names names_of(PositionScheme /*unused*/) {
  return {"none", "learned", "sinusoidal", "rope", "alibi"};
}

enum class Mixing { lin, dot, bos };
inline Names names_of(Mixing /*unused*/) { return {"lin", "dot", "bos"}; }

enum class Embeddings { learned, frozen };
inline Names names_of(Embeddings /*unused*/) { return {"learned", "frozen"}; }

enum class Schedule { constant, cosine, linear };
inline Names names_of(Schedule /*unused*/) { return {"constant", "cosine", "linear"}; }

// The choices that can differ between layers.
struct LayerOptions {
  Index heads = 1;
  std::optional<Index> mlp_width{};
  Activation activation = Activation::relu;
  Normaliser attention = Normaliser::softmax;
  std::optional<Mask> mask{};
  NormPlace norm = NormPlace::none;
  bool skip = true;
  AttentionEdits edits{};
  std::string mixer{};  // NAME[:KEY=VALUE,..]; empty for attention
  std::optional<Index> kv_heads{}, head_size{};
  bool qk_norm = false;
  Index attention_window = 0;
  RopeSpec rope{};  // a size of 0 stands for the whole head
  bool parallel_residual = false;
  std::optional<Index> key_size{}, conv{};
  bool negative_eigenvalues = false;

  void declare(Options& options, const Preset& preset);
  bool attends() const { return mixer.empty() || mixer == kAttention; }
};

// Those of LayerOptions that attention reads, and that no other part of a block does. Another mixer
// takes those for which it has a setting of the same name.
Names attention_option_names();
// Those of them that this mixer has no use for.
Names options_unused_by(std::string_view mixer_kind);

// What the prompts say about a model's sizes.
struct PromptSizes {
  Index dim = 0;  // 0 for tokens
  Index label_dim = 1;
  Index length = 0;            // the longest
  bool labels_follow = false;  // each label is the next input, or each target the next token
  Index vocab = 0;
  Index classes = 0;            // 0 where the labels are not all class numbers
  bool has_categories = false;  // the prompts say that their labels are classes, and not numbers
};

// The options of one preset. Those left unset follow from the prompts.
struct ArchOptions {
  explicit ArchOptions(const Preset& chosen);
  void declare(Options& options);

  const Preset* preset;
  LayerOptions layer;
  Index layers = 1;
  Index width = 64;
  std::optional<Layout> layout;
  LabelToken label_token = LabelToken::padded;
  PositionScheme positions = PositionScheme::none;
  NormKind norm_kind = NormKind::layer;
  bool tie_layers = false;
  std::vector<std::string> per_layer;
  std::optional<Loss> loss;
  std::optional<Init> init;
  std::optional<Index> context, vocab, classes;

  // Each of these is declared and read by one preset.
  PqEntries params = PqEntries::dense;
  Mixing mixing = Mixing::dot;
  bool softmax = false;
  Embeddings embeddings = Embeddings::learned;
  std::optional<double> embedding_noise;
};

// The training options whose defaults depend on the preset.
struct TrainingDefaults {
  Index steps = 10000;
  Index batch = 64;
  double lr = 1e-3;
  std::vector<double> betas{0.9, 0.99};
  double eps = 1e-8;
  Index warmup = 200;
  Schedule schedule = Schedule::cosine;
  double clip = 1;
};

// An architecture that --arch names. Each has a file in this folder, and a line in preset_table.
struct Preset {
  // raw_vectors: the (x; y) tokens are themselves the residual stream.
  enum class Takes { anything, tokens, raw_vectors };
  enum class Mlp { optional, required, none };
  struct Shape {
    Index layers, width;
  };

  std::string_view name;
  std::string_view summary;

  // What it allows.
  Takes takes = Takes::anything;
  Mlp mlp = Mlp::optional;
  bool has_one_head = false;
  bool may_drop_skips = false;
  bool splits_width = false;  // among its heads, whose outputs a projection then joins

  // Its defaults.
  Index layers = 1;
  Index width = 64;
  PositionScheme positions = PositionScheme::none;
  NormKind norm_kind = NormKind::layer;
  LayerOptions layer{};
  Index mlp_ratio = 0;  // --mlp-width over the width, where that is unset; 2/3 of it for SwiGLU
  Layout layout = Layout::stacked;  // of vector prompts
  std::optional<Mask> mask{};       // unset: causal on tokens, and labelled on vectors
  TrainingDefaults training{};
  std::optional<Shape> fast_shape{};  // under --recipe fast; unset where that has not been tuned

  // Any may be null. `resolve` runs before the options are expanded, and `finish` afterwards.
  void (*declare)(ArchOptions& arch, Options& options) = nullptr;
  void (*resolve)(ArchOptions& arch) = nullptr;
  void (*finish)(const ArchOptions& arch, Spec& spec) = nullptr;

  bool has_raw_tokens() const { return takes == Takes::raw_vectors; }
};

// The first is the one whose training defaults serve a model that no preset made.
std::span<const Preset> preset_table();
const Preset& preset_named(std::string_view name);

// Fills in the options that were left unset, and expands them.
Spec expand_preset(ArchOptions& options, const PromptSizes& sizes);

}  // namespace iclab
