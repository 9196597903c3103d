# What tiny.sh writes. Both models have a width of 16 and two layers.

# Evenly spread over 0..1, without a pattern that matters here.
def scattered: (. + 1) * 12.9898 | sin * 43758.5453 | . - floor;

def good: ["good", "fine", "nice"];
def bad: ["bad", "poor", "awful"];
def nouns: ["cat", "dog", "film", "book"];
def word_pieces: ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "is", "are", "##s", ".", "\""] + good + bad + nouns;

# The label of every set is whether the last sentence praises.
def rows($folder; numbers):
  def pick($words; $salt): $words[. * 7 + $salt | scattered * ($words | length) | floor];
  ({MRPC: ["Quality", "#1 ID", "#2 ID", "#1 String", "#2 String"], RTE: ["index", "sentence1", "sentence2", "label"],
    "STS-B": ["index", "genre", "filename", "year", "old_index", "source1", "source2", "sentence1", "sentence2",
     "score"]}[$folder] // empty),
  (numbers | (. % 2) as $class
   | "\"The \(pick(nouns; 1))s." as $first
   | "The \(pick(nouns; 2)) is \(pick(if $class == 1 then good else bad end; 3))." as $second
   | {CoLA: ["made", $class, ["*", ""][$class], $second], MRPC: [$class, ., ., $first, $second],
      RTE: [., $first, $second, ["entailment", "not_entailment"][$class]],
      "STS-B": [., "made", "up", 2000, ., "none", "none", $first, $second, 3 * $class + . % 5 / 4]}[$folder])
  | map(tostring) | join("\t");

# Ids 0..93 are the visible characters of ASCII, and then come the newline and the space.
def merges: ["t h", "th e", "Ġ the", "c a", "ca t", "Ġ cat"];
def byte_pair_ids:
  [range(33; 127), 266, 288 | [.] | implode] + (merges | map(sub(" "; ""))) + ["<|endoftext|>"]
  | with_entries({key: .value, value: .key});

def affine($name; $shape; $outputs): {"\($name).weight": $shape, "\($name).bias": [$outputs]};
def dense($name; $outputs; $inputs): affine($name; [$outputs, $inputs]; $outputs);
def conv($name; $inputs; $outputs): affine($name; [$inputs, $outputs]; $outputs);
def norm($name): affine($name; [16]; 16);

def bert_config: {model_type: "bert", vocab_size: (word_pieces | length), hidden_size: 16, num_hidden_layers: 2,
  num_attention_heads: 2, intermediate_size: 24, max_position_embeddings: 32};
def bert_shapes:
  [{"embeddings.word_embeddings.weight": [bert_config.vocab_size, 16], "embeddings.position_embeddings.weight": [32, 16],
    "embeddings.token_type_embeddings.weight": [2, 16]}, norm("embeddings.LayerNorm"), dense("pooler.dense"; 16; 16),
   ("encoder.layer.\(0, 1)." as $layer
    | dense($layer + "attention." + ("self.query", "self.key", "self.value", "output.dense"); 16; 16),
      dense($layer + "intermediate.dense"; 24; 16), dense($layer + "output.dense"; 16; 24),
      norm($layer + ("attention.output", "output") + ".LayerNorm"))]
  | add | with_entries(.key |= "bert." + .) + dense("cls.seq_relationship"; 2; 16);

def gpt2_config: {model_type: "gpt2", vocab_size: (byte_pair_ids | length), n_embd: 16, n_layer: 2, n_head: 2, n_inner: 24,
  n_positions: 64};
def gpt2_shapes:
  [{"wte.weight": [gpt2_config.vocab_size, 16], "wpe.weight": [64, 16]}, norm("ln_f"),
   ("h.\(0, 1)." as $layer
    | norm($layer + ("ln_1", "ln_2")), conv($layer + "attn.c_attn"; 16; 48), conv($layer + "attn.c_proj"; 16; 16),
      conv($layer + "mlp.c_fc"; 16; 24), conv($layer + "mlp.c_proj"; 24; 16))] | add;

# A record of tensors with these shapes. Vectors named weight are gains, and lie around 1.
def weights:
  to_entries | [foreach .[] as {$key, value: $shape} (0; . + 10000; . as $start
    | def draw($i): ($start + $i | scattered - 0.5) * 0.6;
      {($key): [range($shape[0]) as $row
        | if $shape[1] then [range($shape[1]) | draw($row * $shape[1] + .)]
          else draw($row) + if $key | endswith("weight") then 1 else 0 end end]})]
  | add + {kind: "tensors"};
