#!/usr/bin/env bash
# Prompts from users' own generators: what the tools do with them, and what they say.
source "$(dirname "$0")/common.sh"

# vectors COUNT SEED: three points, with a latent for the prompt and two for each position.
vectors() {
  jq -nc "range($1) as \$i | [range(3) | (. + 3 * \$i + $2 * 1000 + 1) | sin] as \$x |
    {x: (\$x | map([.])), y: (\$x | map(2 * .)), tau: (\$i % 2), w: (\$x | map([., 1])), after: [0, \$i % 2, 1]}"
}
vectors 40 1 >train && vectors 40 2 >own && vectors 10 3 >other
train train --arch gpt2 --layers 1 --width 8 --epochs 1 -o model
jq -c '.per_position = ["w", "after"]' own >listed

# Latents.
warns 'add "per_position":["w"]' probe own model model --target w
is_quiet probe model listed --target w --where after=1
is_quiet probe model own --target tau
refuses 2 'add "per_position":["after"]' probe model own --where after=1
jq -c '.name = "a"' own >named
refuses 2 'a latent is a number' probe model named --target name
refuses 2 'a latent is a number' eval-risk model named --where name=a

# Signs, of which -1 would be left out.
jq -c '.sign = 2 * .tau - 1 | .some = [-1, .tau, .tau] | .per_position = ["some"]' own >signed
warns "points where 'sign' is -1 are left out" probe model signed --target sign
is_quiet probe model signed --target sign --as numbers
is_quiet probe model signed --target some
# parities ODD EVEN
parities() { jq -nc "range(300) | {tokens: [0, . % 2], targets: [-1, if . % 2 == 1 then $1 else $2 end]}"; }
parities -1 1 | warns 'write signs as 0 and 1' train --arch gpt2 --layers 1 --width 8 --epochs 1 -o parity
parities -1 1 | jq -c '.targets[0] = 0 | .weight = [0, 1]' |
  warns 'write signs as 0 and 1' train --arch gpt2 --layers 1 --width 8 --epochs 1 -o parity
parities 0 1 | is_quiet train --arch gpt2 --layers 1 --width 8 --epochs 1 -o parity
echo '{"tokens":[2,2,2],"targets":[2,2,2]}' | train --arch gpt2 --layers 1 --width 8 --epochs 1 -o copier
parities -1 1 | warns 'write signs as 0 and 1' probe copier - --as numbers
# One position may well have one class.
parities 0 1 | jq -c '.targets[0] = .tokens[1] - 1' | is_quiet probe copier - --by-position

# A probe for the targets takes only those that are scored. These are the tokens, which the embedding holds.
jq -nc 'range(100) | [. % 2, . % 3, (. / 3 | floor % 2)] as $t | {tokens: $t, targets: [-1, $t[1], $t[2]]}' >marked
jq -c '.targets[0] = 7 | .weight = [0, 1, 1]' marked >weighted
for prompts in marked weighted; do
  probe copier $prompts | holds 'map(select(.layer == 0).value) == [1, 1]'
  probe copier $prompts --as numbers --target tokens --target targets --control=false |
    holds 'map(select(.layer == 0).value) | length == 4 and max < 0.01'
done
jq -c '.y_clean = .targets' weighted | probe copier - --control=false |
  holds 'map(select(.layer == 0)) | all(.target == "y_clean" and .value < 0.01)'
# Of the 20 prompts that are held back, every other one is scored.
jq -c '{tokens, label: .tokens[2], weight: [1, 1, .tokens[0]]}' marked | probe copier - | holds 'all(.prompts == 10)'
# A lag moves the gaps too: only the last token has a scored target before it.
lagged() { probe copier "$1" --target targets:lag=1 --by-position --control=false; }
lagged weighted | holds 'all(.position == 2)'
cmp <(lagged weighted) <(lagged marked)
jq -c '.targets[0] = -100 | .answer = .targets | .targets = .tokens | .per_position = ["answer"]' marked |
  refuses 2 'here -1 marks' probe copier - --target answer

# Arrays under other projects' names.
for name in weights mask loss_mask; do
  jq -c ".$name = [0, 0, 1]" marked >misnamed
  warns "'$name' is only a latent" eval-risk misnamed --baseline unigram:symbols=3
done
warns "was 'weight' meant" train misnamed --arch gpt2 --layers 1 --width 8 --epochs 1 -o unmasked
jq -c '.per_position = ["loss_mask"]' misnamed | is_quiet eval-risk --baseline unigram:symbols=3
echo '{"tokens":[1,0,0],"label":1,"length":1}' | warns "was 'lengths' meant" eval-risk --baseline unigram
echo '{"x":[[1,0],[0,1]],"y":[2,3],"weights":[2,3]}' | is_quiet eval-risk --baseline ols

# Rows as pandas saves them.
echo '{"kind":"confusion","y":1,"prediction":1,"value":1,"model.betas":[0.9,0.99]}' >confusion
cat-records confusion --format csv | cmp - <(printf 'kind,y,prediction,value,model.betas\nconfusion,1,1,1,"0.9,0.99"\n')
echo '{"kind":{"0":"risk"},"value":{"0":1}}' | warns 'orient="records"' cat-records
printf 'kind,value\nrisk,1\n' | refuses 2 'cat-records --from-csv' plot-results

# --where scores what filtering or weighting by hand would.
values() { jq -sc 'map([.method, .examples, .value, .se, .prompts])'; }
scored() { eval-risk model --baseline ols "$@"; }
scored own --where tau=0 --where tau=1 >parts
for tau in 0 1; do
  cmp <(jq -c "select(.where == \"tau=$tau\")" parts | values) <(jq -c "select(.tau == $tau)" own | scored - | values)
done
cmp <(jq -c '.weight = [1, 2, 3]' listed | scored - --where after=1 | values) \
  <(jq -c '.weight = [0, 2 * .after[1], 3]' own | scored - | values)
scored own --where tau=1 --per-prompt | holds 'all(.prompt % 2 == 1) and length == 2 * 20 * 3'
refuses 2 '--where tau=5 matches no position' scored own --where tau=5
refuses 2 'matches no position' scored listed --where after=0 --at queries

# What changes a score is said.
warns 'the prompts of own and other are pooled' eval-risk model own other train --count 50
holds 'all(.prompts == 50)' <stdout.txt
jq -c '.task = {name: "shifted"}' other >shifted
is_quiet eval-risk model own shifted --at queries
holds 'map(.prompts) == [40, 10]' <stdout.txt
warns '8 prompts tune the baselines' eval-risk model own --baseline ridge
is_quiet eval-risk own --baseline ridge
warns '--median is ignored' eval-risk model own --per-prompt --median

echo '{"input_ids":[1,2],"labels":[2,1]}' >foreign
refuses 2 "with the keys 'input_ids', 'labels'" eval-risk model foreign
refuses 2 '- for those on standard input' eval-risk model <own
refuses 2 '- for one on standard input' probe own <model

# Eight different prompts of tokens recur by chance, so only a run of them gives training prompts away.
tokens() {
  jq -nc "range(200) | (. + $1) * (. + $1) | sin * 1000 | fabs | floor
          | [. % 2, (. / 2 | floor % 2), (. / 4 | floor % 2)] | {tokens: ., targets: .}"
}
tokens 1 >seen
{ head -n 1 seen && tokens 500; } >fresh
for batch in 5 64; do
  train seen --arch gpt2 --layers 1 --width 8 --batch $batch --steps $((130 / batch)) -o talker
  is_quiet eval-risk talker fresh
  cat fresh seen | warns 'draw the test prompts with another seed' eval-risk talker -
done
cat-records talker --format ndjson | jq -c 'del(.checksum, .trained_on.opening)' >earlier
warns 'was trained on these prompts' eval-risk earlier seen
grep -vFx "$(head -n 1 seen)" fresh | sed -n 1p | cat - fresh | is_quiet eval-risk earlier -
tac train | warns 'was trained on these prompts' eval-risk model -

# Counting baselines, by hand. After 0 1 0 1 0, the token 1 has followed 0 twice.
echo '{"tokens":[0,1,0,1,0],"label":1,"vocab":3}' >five
eval-risk five --baseline unigram --baseline bigram:pseudocount=0.5 | holds '
  (risk("unigram"; "cross_entropy").value | near(-(3 / 8 | log); 1e-12)) and risk("unigram"; "accuracy").value == 0 and
  (risk("bigram"; "cross_entropy").value | near(-(2.5 / 3.5 | log); 1e-12)) and all(.symbols == 3)'
# Laplace's rule gives a run of n equal tokens, after the first, the probability 2 / (n + 2), or by pairs 1 / (n + 1).
jq -nc '[range(20) | 1] | {tokens: ., targets: .}' | eval-risk --baseline unigram --baseline bigram | holds '
  (risk("unigram"; "cross_entropy").value | near((11 | log) / 20; 1e-12)) and
    (risk("bigram"; "cross_entropy").value | near((21 | log) / 20; 1e-12))'
# With a Dirichlet prior on each row of a chain, smoothed pairs are the posterior rule.
gen-task markov-tokens --states 3 --dirichlet 0.5 --count 50 | eval-risk --baseline bayes --baseline bigram:pseudocount=0.5 |
  holds 'risk("bayes"; "cross_entropy").value as $best | risk("bigram"; "cross_entropy").value | near($best; 1e-12)'
echo '{"tokens":[0,1],"label":1} {"tokens":[0,1,4],"label":1}' >growing
refuses 2 'as in bigram:symbols=5' eval-risk growing --baseline bigram
eval-risk growing --baseline bigram:symbols=5 | holds 'risk("bigram"; "cross_entropy").value | near(5 | log; 1e-12)'
refuses 2 'there are unigram and bigram' eval-risk five --baseline ridge
refuses 2 'include unigram and bigram' eval-risk five --baseline bayes
refuses 2 'needs token prompts' eval-risk own --baseline bigram
