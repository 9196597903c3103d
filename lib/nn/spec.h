#pragma once

#include <string>
#include <vector>

#include "io/records/prompts.h"
#include "nn/mixers/attention_spec.h"

// The stored description of a network. A preset or a construction expands to one, and only this is
// read afterwards. A field added later must default to what older files meant.
namespace iclab {

// interleaved: x1, y1, x2, ..; stacked: one token (x; y) a point; inputs: one token x a point, for
// sequences in which each label is the next input.
enum class Layout { interleaved, stacked, tokens, inputs };
inline Names names_of(Layout /*unused*/) { return {"interleaved", "stacked", "tokens", "inputs"}; }

// The token of an interleaved label: y padded to the size of x, or (0; y) or (x; y) beside (x; 0).
enum class LabelToken { padded, apart, with_input };
inline Names names_of(LabelToken /*unused*/) { return {"padded", "apart", "with-input"}; }

// What is added to each token. RoPE and ALiBi are settings of attention.
enum class Positions { none, learned, sinusoidal };
inline Names names_of(Positions /*unused*/) { return {"none", "learned", "sinusoidal"}; }

// rms: a gain, but no mean is taken off and no bias added.
enum class NormKind { layer, rms };
inline Names names_of(NormKind /*unused*/) { return {"layer", "rms"}; }

// x + f(x), x + f(norm(x)), norm(x + f(x)), or f(x).
enum class Wiring { skip, pre_norm, post_norm, no_skip };
inline Names names_of(Wiring /*unused*/) { return {"skip", "pre-norm", "post-norm", "no-skip"}; }

// swiglu: silu(gate(x)) * up(x), with a third matrix.
enum class Activation { gelu, relu, exact_gelu, silu, swiglu };
inline Names names_of(Activation /*unused*/) {
  return {"gelu", "relu", "exact-gelu", "silu", "swiglu"};
}

// A linear map of the last layer, or its last coordinates as they are. tied: the map is the
// embedding; none: a pretrained body that waits for its task head.
enum class Readout { linear, last_columns, tied, none };
inline Names names_of(Readout /*unused*/) { return {"linear", "last-columns", "tied", "none"}; }

// How fresh weights are drawn; see initialise.cpp.
enum class Init { fan_in, small, torch, unit };
inline Names names_of(Init /*unused*/) { return {"fan-in", "small", "torch", "unit"}; }

struct EncoderSpec {
  Layout layout = Layout::stacked;
  LabelToken label_token = LabelToken::padded;
  Index dim = 0;  // 0 for tokens
  Index label_dim = 1;
  Index vocab = 0;
  Index width = 1;
  bool read_in = true;  // otherwise the raw tokens are the residual stream
  bool bias = false;
  bool bos = false;     // an extra token, with the id `vocab`, in front
  bool frozen = false;  // the embeddings are random, and not trained
  double noise = 0;     // in training, the relative size of fresh noise on each embedded token
  Positions positions = Positions::none;
  Index context = 0;      // the most tokens in a prompt, where something is learned per position
  Index token_types = 0;  // how many have an embedding; with 0, those of the prompts are ignored
  bool norm = false;      // of the sum of the embeddings
  double dropout = 0;     // of that sum too. Every dropout acts only in training
  std::optional<Index> padding{};  // a token whose embedding gets no gradient where it is read in

  void declare(Options& options);
  bool operator==(const EncoderSpec&) const = default;
  Index token_width() const;  // of a raw vector token
};

// All the norms of a network's residual stream are alike. Attention's QK-norm has this eps too.
struct NormSpec {
  double eps = 1e-5;
  NormKind kind = NormKind::layer;

  void declare(Options& options);
};

// How a sublayer joins the residual stream.
struct ResidualSpec {
  Wiring wiring = Wiring::skip;
  double dropout = 0;  // of the sublayer's output

  void declare(Options& options);
  bool operator==(const ResidualSpec&) const = default;
};

struct MlpSpec {
  Index hidden = 0;  // 0: the block has no MLP
  Index outputs = 1;
  Activation activation = Activation::gelu;
  bool bias = true;

  void declare(Options& options);
  bool operator==(const MlpSpec&) const = default;
};

struct BlockSpec {
  AnyMixerSpec mixer{};  // may be empty
  ResidualSpec mixer_residual{};
  MlpSpec mlp{};
  ResidualSpec mlp_residual{};
  std::optional<Index> tied_to{};  // an earlier block whose weights this one uses
  bool parallel = false;           // the MLP reads the block's input, as the mixer does

  // Where the mixer is not attention, this has no heads.
  const AttentionSpec& attention() const;
  // Null where the mixer is not attention.
  AttentionSpec* find_attention();
  bool has_other_mixer() const { return mixer && mixer->kind != kAttention; }
  Index head_count() const { return mixer ? mixer->head_count() : 0; }  // of any mixer
};

struct ReadoutSpec {
  Readout kind = Readout::linear;
  Index outputs = 1;
  bool norm = false;
  bool bias = false;
  bool negate = false;
  Loss loss = Loss::mse;
  Coverage loss_on = Coverage::queries;
  bool pooler = false;  // every point is read from tanh(a map of its prompt's first token)
  double dropout = 0;   // before the last map
  std::optional<Index> padding{};  // the last point is read at the last token that is not this one

  void declare(Options& options);
  bool operator==(const ReadoutSpec&) const = default;
};

struct Spec {
  EncoderSpec encoder;
  std::vector<BlockSpec> blocks;
  ReadoutSpec readout;
  Init init = Init::fan_in;
  NormSpec norm{};
  // In a looped model, the blocks are loops of so many. Each loop after the first starts from the
  // final norm of the stream, plus the embedded input.
  std::optional<Index> loop_layers{};

  void declare(Options& options);  // the last three
  // Whether no token sees a later one.
  bool is_causal() const;
  // Whether the prediction at an example cannot see that example's label.
  bool can_predict_examples() const;
  Index loop_count() const { return loop_layers ? std::ssize(blocks) / *loop_layers : 1; }
  void set_dropout(double rate);  // everywhere
  // What the names of a layer's weights start with, which is another layer's prefix if it is tied.
  std::string weights_prefix(Index layer) const;
};

// "blocks.2.", before the names of that layer's hooks and its own weights.
std::string block_prefix(Index layer);

inline constexpr Range kLayers{0, 1 << 14};

}  // namespace iclab
