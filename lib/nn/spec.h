#pragma once

#include <string>
#include <vector>

#include "core/options.h"
#include "io/records/prompts.h"
#include "nn/mixers/modifications.h"

// The stored description of a network. A preset or a construction expands to one, and only this is
// read afterwards. A field added later must default to what older files meant.
namespace iclab {

using Names = std::vector<std::string>;

// interleaved: x1, y1, x2, ..; stacked: one token (x; y) a point; inputs: one token x a point, for
// sequences in which each label is the next input.
enum class Layout { interleaved, stacked, tokens, inputs };
inline Names names_of(Layout /*unused*/) { return {"interleaved", "stacked", "tokens", "inputs"}; }

// The token of an interleaved label: y padded to the size of x, or (0; y) or (x; y) beside (x; 0).
enum class LabelToken { padded, apart, with_input };
inline Names names_of(LabelToken /*unused*/) { return {"padded", "apart", "with-input"}; }

enum class Positions { none, learned };
inline Names names_of(Positions /*unused*/) { return {"none", "learned"}; }

// x + f(x), x + f(norm(x)), norm(x + f(x)), or f(x).
enum class Wiring { skip, pre_norm, post_norm, no_skip };
inline Names names_of(Wiring /*unused*/) { return {"skip", "pre-norm", "post-norm", "no-skip"}; }

// dot: q.k; learned: a matrix over positions; pq: z_i' Q z_t, with the values P z_i.
enum class Scores { dot, learned, pq };
inline Names names_of(Scores /*unused*/) { return {"dot", "learned", "pq"}; }

enum class Normaliser { softmax, linear, relu };
inline Names names_of(Normaliser /*unused*/) { return {"softmax", "linear", "relu"}; }

// What a pattern without softmax is divided by: 1, or the keys that its row sees.
enum class Divisor { one, keys };
inline Names names_of(Divisor /*unused*/) { return {"one", "keys"}; }

// prefix: examples see all examples, and queries are causal; labelled: only examples are keys.
enum class Mask { full, causal, prefix, labelled };
inline Names names_of(Mask /*unused*/) { return {"full", "causal", "prefix", "labelled"}; }

// The entries of P and Q that are trained; docs/train.md draws them.
enum class PqEntries { dense, sparse, block, last_row };
inline Names names_of(PqEntries /*unused*/) { return {"dense", "sparse", "block", "last-row"}; }

enum class Activation { gelu, relu, exact_gelu };
inline Names names_of(Activation /*unused*/) { return {"gelu", "relu", "exact-gelu"}; }

// A linear map of the last layer, or its last coordinates as they are. tied: the map is the
// embedding; none: a pretrained body that waits for its task head.
enum class Readout { linear, last_columns, tied, none };
inline Names names_of(Readout /*unused*/) { return {"linear", "last-columns", "tied", "none"}; }

enum class Loss { mse, cross_entropy };
inline Names names_of(Loss /*unused*/) { return {"mse", "cross-entropy"}; }

// How fresh weights are drawn; see initialise.cpp.
enum class Init { fan_in, small, torch };
inline Names names_of(Init /*unused*/) { return {"fan-in", "small", "torch"}; }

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
  double dropout = 0;     // likewise. Here and below it acts only in training

  void declare(Options& options);
  Index token_width() const;  // of a raw vector token
};

struct AttentionSpec {
  Index heads = 0;  // 0: the block has no attention
  Index key_size = 1;
  Index value_size = 1;
  Scores scores = Scores::dot;
  double scale = 1;
  Normaliser normaliser = Normaliser::softmax;
  Divisor divisor = Divisor::one;
  Mask mask = Mask::full;
  bool value_projection = true;   // otherwise every head mixes the input itself
  bool output_projection = true;  // otherwise the heads are summed
  bool bias = false;
  PqEntries entries = PqEntries::dense;
  Wiring wiring = Wiring::skip;
  Modifications modified{};
  double pattern_dropout = 0;
  double dropout = 0;  // of the output

  void declare(Options& options);
};

struct MlpSpec {
  Index hidden = 0;  // 0: the block has no MLP
  Index outputs = 1;
  Activation activation = Activation::gelu;
  Wiring wiring = Wiring::skip;
  double dropout = 0;  // of the output

  void declare(Options& options);
};

struct BlockSpec {
  AttentionSpec attention{};
  MlpSpec mlp{};
  std::optional<Index> tied_to{};  // an earlier block whose weights this one uses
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

  void declare(Options& options);
};

struct Spec {
  EncoderSpec encoder;
  std::vector<BlockSpec> blocks;
  ReadoutSpec readout;
  Init init = Init::fan_in;
  double norm_eps = 1e-5;

  void declare(Options& options);  // the last two
  // Whether the prediction at an example cannot see that example's label.
  bool can_predict_examples() const;
  bool has_dropout() const;
  void set_dropout(double rate);  // everywhere
  // What the names of a layer's weights start with, which is another layer's prefix if it is tied.
  std::string weights_prefix(Index layer) const;
};

// "blocks.2.", before the names of that layer's hooks and its own weights.
std::string block_prefix(Index layer);

Value to_value(const Spec& spec);
Spec parse_spec(const Value& stored);

inline constexpr Range kDropoutRate{0, 0.999999};
inline constexpr Range kLayers{0, 1 << 14};

}  // namespace iclab
