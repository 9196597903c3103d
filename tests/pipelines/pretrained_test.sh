#!/usr/bin/env bash
# Import, export, texts and GLUE, with tiny random models. tests/parity has the real ones.
source "$(dirname "$0")/common.sh"

bash "$root/data/recipes/glue/tiny.sh" tiny
edit-model --import tiny/bert -o bert 2>warning
grep -q 'skipped the keys cls.seq_relationship.bias, cls.seq_relationship.weight' warning
edit-model --import tiny/gpt2/model.safetensors -o gpt2
! grep -qaF "$PWD" bert || fail 'the model holds a path'

weights() { cat-records "$1" --format ndjson | jq -cS 'del(.kind) | with_entries(select(.key | startswith("cls.") | not))'; }
for family in bert gpt2; do
  cat-records $family --format ndjson | edit-model --export $family-again
  cmp <(weights tiny/$family/model.safetensors) <(weights $family-again/model.safetensors)
done
cmp tiny/bert/vocab.txt bert-again/vocab.txt
refuses 2 'new or empty folder' edit-model bert --export tiny/bert
refuses 2 'model.safetensors' edit-model --import tiny/bert -o tiny/bert/model.safetensors
refuses 2 'its blocks.0.attention.alpha is 0.1, and theirs would be unset' edit-model bert --alpha 0.1 --export out
refuses 2 'its blocks.1.attention.heads is 1' edit-model gpt2 --prune 1.0 --export out
refuses 2 'transformers has no such model' edit-model <(gen-model pre-gd) --export out

# damaged FILE FILTER: a copy of the BERT, named changed, with that file put through jq.
damaged() {
  rm -rf changed && cp -r tiny/bert changed
  case $1 in
    config.json) jq "$2" "tiny/bert/$1" ;;
    *) cat-records "tiny/bert/$1" --format ndjson | jq -c "$2" | cat-records --format binary ;;
  esac >"changed/$1"
}
import=(edit-model --import changed -o out)
damaged config.json '.model_type = "t5"'
refuses 2 "architecture 't5' is not supported" "${import[@]}"
damaged config.json '.hidden_act = "swish"'
refuses 2 "unknown activation 'swish'" "${import[@]}"
damaged config.json '.intermediate_size = 25'
refuses 2 'is [24, 16], but config.json makes it [25, 16]' "${import[@]}"
damaged config.json '.num_hidden_layers = 3'
refuses 2 'lacks the key bert.encoder.layer.2' "${import[@]}"
damaged config.json '.num_attention_heads = 0'
refuses 2 num_attention_heads "${import[@]}"
damaged model.safetensors '.["bert.pooler.dense.bias"][0] = "NaN"'
refuses 2 'bert.pooler.dense.bias holds a NaN' "${import[@]}"
damaged model.safetensors '.["qa_outputs.bias"] = [1, 2]'
refuses 2 "give --skip 'qa_outputs.*'" "${import[@]}"
edit-model --import changed --skip 'qa_outputs.*' 2>/dev/null | cat-records --describe | holds '.[0].record.imported.skipped | length == 3'
head -c 9000 tiny/bert/model.safetensors >changed/model.safetensors
refuses 2 'is cut' "${import[@]}"
rm changed/model.safetensors && printf 'PK\3\4' >changed/pytorch_model.bin
refuses 2 'is a pickle' "${import[@]}"
refuses 2 'hf download' edit-model --import google-bert/bert-base-uncased -o out
refuses 2 'need edit-model --import' eval-risk tiny/bert/model.safetensors --held-out

# Texts. The ids are the lines of vocab.txt, and for GPT-2 mostly the ASCII codes less 33.
text() { gen-task text "$1" --format ndjson "${@:2}"; }
printf '\xef\xbb\xbfThe CATS\tgood.\r\n\r\nZebra\r\n' >lines
text lines --vocabulary bert | holds 'map([.tokens, .token_types, .lengths]) ==
  [[[2, 5, 17, 8, 3, 11, 9, 3], [0, 0, 0, 0, 0, 1, 1, 1], 8], [[2, 1, 3, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0], 3]]'
printf 'a: the\nb: cat\n\n\nthe cat\n' >shots
text shots --vocabulary tiny/gpt2 --unit paragraph --score last --count 2 |
  holds 'map(.tokens[:.lengths]) == [[64, 25, 98, 94, 65, 25, 101], [97, 101]] and .[0].targets == [-1, -1, -1, -1, -1, 101, -1]'
text shots --vocabulary gpt2 --unit file --count 1 | holds '.[0] | .lengths == 12 and .targets == .tokens[1:] + [-1]'
printf 'id;Review;mood\n1;"good; fine";up\n2;bad;down\n3;poor;down\n4;nice;up\n' >table.csv
text table.csv --vocabulary bert --text review --target mood --count 4 |
  holds 'map(.label) == [1, 0, 0, 1] and .[0].task.labels == ["down", "up"] and .[0].classes == 2'
printf 'Ratings\n\nreview;stars\ncaf\xe9;3,5\ngood;4\n' >saved.csv
text saved.csv --vocabulary bert --text review --target stars --count 2 2>/dev/null |
  holds 'map([.label, .classes]) == [[3.5, null], [4, null]]'
printf 'review\ngood\nbad\n' | text - --vocabulary bert --text review --count 2 | holds 'map(.tokens[1]) == [11, 14]'
iconv -t UTF-16 shots | text - --vocabulary gpt2 --count 3 | holds '.[2].tokens[:2] == [97, 101]'
for split in train test; do text table.csv --vocabulary bert --text review --test-share 0.5 --split $split --count 2; done |
  holds 'map(.tokens[1]) | sort == [11, 13, 14, 15]'
refuses 2 'the train split has 2 prompts' text lines --vocabulary bert --count 3
refuses 2 'name its column of texts' text table.csv --vocabulary bert --count 1
refuses 2 'valid: id, Review, mood' text table.csv --vocabulary bert --text words --count 1
refuses 2 'has no vocabulary' text lines --vocabulary tiny/glue --count 1
refuses 2 'line 1: has 5 parts' text tiny/glue/MRPC/dev.tsv --vocabulary bert --count 1

# The analysis tools, on prompts of several lengths.
glue() { gen-task glue --data tiny/glue --vocabulary bert "$@"; }
glue --set rte -o rte
refuses 2 bert gen-task text lines --vocabulary bert -o bert
text shots --vocabulary gpt2 --count 3 >shots.ndjson
refuses 2 'no task head' eval-risk bert rte
eval-risk gpt2 shots.ndjson --mask-each-head | holds 'map(select(.metric == "cross_entropy" and (.delta // 0) != 0)) | length == 4'
attn-dump bert rte | holds 'any(.layer == 1 and .head == 1)'
probe bert rte --target token_types | holds 'any(.method == "model" and .layer == 2)'
for family in bert gpt2; do
  text shots --vocabulary $family --count 3 | bound-check dual-model $family - --strict 2>warning | holds 'any(.verdict == "holds")'
  [[ ! -s warning ]] || fail "$(<warning)"
done
text shots --vocabulary tiny/bert/vocab.txt --count 3 | attn-dump gpt2 - 2>warning >/dev/null
grep -q 'tokens of another vocabulary' warning
probe bert rte --target tokens | holds 'any(.method == "model" and .layer == 0 and .value > 0.95)'
refuses 2 "'token_types' holds 2" attn-dump bert <(echo '{"tokens":[1],"token_types":[2],"label":0}')

# Every set is learned, scored on its whole dev set, and has its own metrics.
tune=(train --from bert --epochs 25 --batch 16 --lr 0.01 --warmup-share 0.1)
for case in cola:matthews mrpc:f1 sts-b:pearson sts-b:spearman rte:accuracy; do
  glue --set "${case%:*}" --count 96 | "${tune[@]}" | tee "${case%:*}.model" | eval-risk --held-out |
    holds "risk(\"model\"; \"${case#*:}\") | .value > 0.7 and .prompts == 24"
done
refuses 2 'does not apply to model, which predicts classes' eval-risk rte.model --held-out --metric pearson
refuses 2 --new-head train --from rte.model --steps 1 <(glue --set sts-b --count 96)
train --from rte.model --new-head --steps 0 <(glue --set sts-b --count 96) | eval-risk --held-out | holds 'any(.metric == "spearman")'
train rte --from bert --steps 3 --batch 8 --lr 0.3 --log rates -o /dev/null
holds '[.[].lr * 10 | round] == [3, 2, 1]' <rates

# The layouts of public copies give the prompts of the official ones.
mkdir -p copies/{MRPC,RTE,STS-B}
for part in train dev; do
  awk -F '\t' -v OFS='\t' '{ print $2, $3, NR == 1 ? "label" : $4 == "not_entailment", NR == 1 ? "idx" : $1 }' tiny/glue/RTE/$part.tsv >copies/RTE/$part.tsv
  jq -Rr 'split("\t")[7:] | select(.[2] != "score") | @csv + "\r"' tiny/glue/STS-B/$part.tsv >copies/STS-B/$part.csv
  jq -Rr 'split("\t") | map([.] | @csv) | join("\t")' tiny/glue/MRPC/$part.tsv >copies/MRPC/$part.tsv
done
for set in mrpc rte sts-b; do
  cmp <(glue --set $set --count 96 --format ndjson | jq -c 'del(.task)') \
    <(gen-task glue --data "copies/${set^^}" --vocabulary bert --set $set --count 96 --format ndjson | jq -c 'del(.task)')
done
refuses 2 'is this the right --set' gen-task glue --data tiny/glue/CoLA --vocabulary bert --set mrpc --count 1
refuses 2 'has no CoLA/train.tsv' gen-task glue --data copies --vocabulary bert --set cola --count 1
refuses 2 'name the original' eval-risk rte.model --held-out --data copies

# A large model has one gradient. Its bytes depend neither on the threads nor on a break.
large=(train rte --arch gpt2 --layers 1 --width 128 --vocab 100000 --dropout 0.1 --steps 3 --batch 32)
"${large[@]}" --threads 1 | cksum >one
cat-records rte --count 64 >short
refuses 2 'the input ends' "${large[@]/#rte/short}" --threads 3 --checkpoint checkpoint
"${large[@]}" --threads 2 --checkpoint checkpoint | cksum | cmp - one
