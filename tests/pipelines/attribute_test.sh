#!/usr/bin/env bash
# attribute, on a construction whose circuit is known, and by identities that hold in every model.
source "$(dirname "$0")/common.sh"

# pre-gd uses all 3 heads of its first layer, and only the first of each later one.
gen-model pre-gd --dim 3 --steps 2 --heads 3 -o descent
gen-task --like descent --count 512 -o clean
gen-task --like descent --count 512 --seed 1 -o corrupt
used() { holds "map(select(.head and .value != 0) | [.layer, .head]) == $1"; }
for method in patch gradient integrated; do
  attribute descent clean --corrupt corrupt --method $method | used '[[0, 0], [0, 1], [0, 2], [1, 0], [2, 0]]'
done
# Only the steps of descent write to the output, and the first layer reaches their queries and keys.
attribute descent clean --method direct | used '[[1, 0], [2, 0]]'
attribute descent clean --corrupt corrupt --method path | used '[[1, 0], [2, 0]]'
attribute descent clean --corrupt corrupt --method path --by edge --sender '0.*' |
  holds 'map(select(.value != 0).receiver) | unique == ["1.0.k", "1.0.q", "2.0.k", "2.0.q"]'

# The effect and its error are those of the paired differences that eval-risk gives.
same_labels() { jq -c --slurpfile clean <(cat-records clean --format ndjson) '.y[-1] = $clean[.first].y[-1]'; }
cat-records corrupt --format ndjson | same_labels >relabelled
{
  eval-risk descent relabelled --patch 'blocks.0.attn.hook_z:head=1' --patch-from clean | jq -c 'select(.delta and .metric == "mse")'
  attribute descent clean --corrupt corrupt --layer 0 | jq -c 'select(.head == 1)'
} | holds '.[0] as $risk | .[1] | (.value | near($risk.delta; 1e-9)) and (.se | near($risk.delta_se; 1e-9))
  and (.share * (.clean - .corrupt) | near($risk.delta; 1e-9))'

# nudged SIZE: the vector prompts on standard input, with every input and label moved a little.
nudged() { cat-records --format ndjson | jq -c --argjson e "$1" '(.x, .y) |= walk(if type == "number" then . + $e * (. * 7 | sin) else . end)'; }
same_rows() { holds "(length / 2) as \$n | (map(.value | fabs) | max) as \$size | [.[:\$n], .[\$n:]] | transpose
  | \$size > 0 and all(.[0].sender == .[1].sender and (.[0].value - ($1) * .[1].value | fabs) <= $2 * \$size)"; }
vectors=(linear-regression --dim 2 --examples 4 --queries 2 --noise 0.1)
gen-task "${vectors[@]}" --split test --count 3 -o clean
nudged 1e-6 <clean >near
nudged 0.1 <clean >far
archs=('lsa --heads 2' 'linear --width 8' 'llama --width 8 --heads 4 --kv-heads 2 --parallel-residual' 'gpt2 --width 8 --conv 2 --augment both')
for mixer in attention linear-recurrence mamba2 deltanet gated-deltanet lstm gru token-shift; do archs+=("gpt2 --width 8 --mixer $mixer"); done
for arch in "${archs[@]}"; do
  # shellcheck disable=SC2086  # the words of the architecture
  gen-task "${vectors[@]}" | train --arch $arch --layers 2 --steps 30 --lr 0.01 --batch 4 --dtype f64 -o model
  echo "--arch $arch" >&2
  for by in head layer; do
    { attribute model clean --method direct --by $by && eval-risk model clean --at queries; } |
      holds 'risk("model"; "mse").value as $mse | map(select(.kind == "effect").value) | add | near($mse; 1e-9)'
  done
  # For a small change, the gradient gives the exact effect, and a path has the opposite one.
  for by in head layer position edge; do
    for method in patch gradient; do attribute model clean --corrupt near --by $by --method $method; done | same_rows 1 1e-4
  done
  for method in patch path; do attribute model clean --corrupt near --by edge --method $method; done | same_rows -1 1e-4
  # All that changes comes from the embedding, so its edges integrate to the whole gap.
  attribute model clean --corrupt far --by edge --sender embedding --method integrated --steps 100 |
    holds '(map(.value | fabs) | add) as $size | (.[0] | .clean - .corrupt) as $gap | map(.value) | add | near($gap; 0.03 * $size)'
done

# Classes: every metric's estimate tends to its exact effect as a vector shrinks.
gen-task induction --length 8 --alphabet 6 | train --arch gpt2 --layers 2 --width 8 --steps 40 --lr 0.01 --batch 8 --dtype f64 --emit-at 20 -o models
cat-records models --split steps >/dev/null
model=$(find steps -type f | sort | tail -n 1)
gen-task induction --length 8 --alphabet 6 --split test --count 6 --format ndjson -o many
jq -c '{tokens, label: .targets[-1], foil: ((.targets[-1] + 1) % 6)}' many >clean
jq -c '{tokens: (.tokens | .[3] = (.[3] + 1) % 6)}' many >corrupt
jq -c '.answers = true' many >answers
echo '{"vector": [1e-6, -2e-6, 0, 3e-6, 1e-6, 0, 0, -1e-6]}' >small
for case in clean:logit_diff {many,answers}:{cross_entropy,probability,centred_logit}; do
  for method in patch gradient; do
    attribute "$model" "${case%:*}" --metric "${case#*:}" --vector small --add --by layer --method $method
  done | same_rows 1 1e-4
done
for case in clean:logit_diff many:centred_logit answers:centred_logit; do
  metric=${case#*:}
  { attribute "$model" "${case%:*}" --method direct --metric "$metric" && eval-risk "$model" "${case%:*}" --metric "$metric"; } |
    holds "risk(\"model\"; \"$metric\").value as \$all | map(select(.kind == \"effect\").value) | add | near(\$all; 1e-9)"
done

# Tokens before the corrupt one have no effect, and at the first layer only that one has any.
attribute "$model" clean --corrupt corrupt --by position |
  holds 'length == 16 and all(.metric == "logit_diff" and (.value == 0) == (.position < 3 or (.layer == 0 and .position != 3)))
    and (first(.[] | select(.layer == 0 and .position == 3)) | (.share | near(1; 1e-9)) and (.share_se | near(0; 1e-6)))'
{ attribute "$model" clean --corrupt corrupt --method gradient --top 3 --verify 2 && attribute "$model" clean --corrupt corrupt; } |
  holds '.[3:] as $exact | .[:3] | map(has("exact")) == [true, true, false] and (map(.value | fabs) | . == (sort | reverse))
    and all(.[:2][]; . as $row | .exact == first($exact[] | select([.layer, .head] == [$row.layer, $row.head])).value)'

# Every checkpoint in one pipe, with the corrupt prompts from another; and the same bytes on any number of threads.
attribute clean - --corrupt <(cat corrupt) --threads 1 <models >one
holds 'map(.step) | unique == [20, 40]' <one
attribute models clean --corrupt corrupt --threads 3 | cmp - one
for by in head layer position edge; do
  attribute "$model" clean --corrupt corrupt --by $by | is_quiet plot-results
done
grep -q 'The strongest' stdout.txt
attribute "$model" clean --method direct | is_quiet plot-results
attribute models clean --corrupt corrupt --by edge >edges
refuses 2 'choose with --where step=' plot-results edges

peak() {
  env time -f %M -o memory attribute descent - --method gradient --count "$1" --corrupt <(gen-task --like descent --seed 1) \
    < <(gen-task --like descent) >/dev/null && cat memory
}
(($(peak 200000) < $(peak 20000) + 8000)) || fail 'memory grows with the prompts'

head -n 5 corrupt >fewer
cat corrupt corrupt >twice
jq -c '.tokens += [1]' corrupt >longer
refuses 2 'fewer: has fewer prompts' attribute "$model" clean --corrupt fewer -o out
refuses 2 'twice: has 12 prompts for the 6 of one task' attribute "$model" clean --corrupt twice -o out
refuses 2 'has 8 tokens, but the activations would come from prompts with 9' attribute "$model" clean --corrupt longer -o out
refuses 2 'needs --corrupt' attribute "$model" clean
refuses 2 "a whole number in 'foil'" attribute "$model" many --corrupt corrupt --metric logit_diff
jq -c '.foil = 1' many >long-answers
refuses 2 'needs an answer of one token' attribute "$model" long-answers --corrupt corrupt
refuses 2 'accuracy has no gradient' attribute "$model" clean --corrupt corrupt --method gradient --metric accuracy
refuses 2 'is no sum of the parts' attribute "$model" clean --method direct --metric cross_entropy
refuses 2 "unknown receiver '9.9.q'" attribute "$model" clean --corrupt corrupt --receiver 9.9.q
refuses 2 'no prompt has both' attribute "$model" clean --corrupt corrupt --position 8
refuses 2 'would be overwritten' attribute "$model" clean --corrupt corrupt -o corrupt
warns 'have the same score' attribute "$model" clean --corrupt clean
gen-task induction --length 8 --alphabet 6 | train --arch gpt2 --norm post --width 8 --steps 1 -o post
refuses 2 'a stream that layers only add to' attribute post clean --method direct
is_quiet attribute post clean --corrupt corrupt --method integrated
