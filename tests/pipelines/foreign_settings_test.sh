#!/usr/bin/env bash
# The settings of Hugging Face's files are honoured or refused. tests/parity compares the results.
source "$(dirname "$0")/common.sh"

bash "$root/data/recipes/glue/tiny.sh" tiny
# changed FAMILY FILTER: a copy of that model, named changed, with its config put through jq.
changed() { rm -rf changed && cp -r "tiny/$1" changed && jq "$2" "tiny/$1/config.json" >changed/config.json; }
import=(edit-model --import changed -o model)

changed bert '. + {directionality: "bidi", output_past: true, pruned_heads: {}, top_k: 50, note: null}'
"${import[@]}" 2>/dev/null
changed bert '.rope_theta = 10000'
refuses 2 "the field 'rope_theta' is '10000'" "${import[@]}"
"${import[@]}" --ignore-field 'rope_*' 2>/dev/null
refuses 2 'matches no field' "${import[@]}" --ignore-field alibi
changed gpt2 '.num_attention_heads = 4'
edit-model --import changed | cat-records --describe | holds '.[0].record.options.heads == 4'
echo '[{"type": "models.Transformer"}, {"type": "models.Pooling"}]' >changed/modules.json
"${import[@]}" 2>warning
grep -q 'modules.json: Pooling$' warning
echo '{}' >changed/adapter_config.json
refuses 2 adapter_config.json "${import[@]}"

# A tokenizer that is refused does not stop the import, and its settings go with the model.
changed bert '.tokenizer_class = "BertJapaneseTokenizer"'
"${import[@]}" 2>warning
grep -q BertJapaneseTokenizer warning
refuses 2 BertJapaneseTokenizer gen-task text <(echo good) --vocabulary model

changed gpt2 .
echo '{"add_bos_token": true, "bos_token": "a", "truncation_side": "left"}' >changed/tokenizer_config.json
"${import[@]}"
gen-task text <(echo 'b:c') --vocabulary model --length 3 --format ndjson 2>/dev/null | holds '.[0].tokens == [64, 25, 66]'
echo '{"tokenizer_class": "GPT2Tokenizer"}' >changed/tokenizer_config.json
jq '{model: {vocab: ., merges: []}, pre_tokenizer: {type: "ByteLevel", add_prefix_space: true}}' changed/vocab.json >changed/tokenizer.json
"${import[@]}" 2>warning
grep -q 'following add_prefix_space of tokenizer.json' warning
