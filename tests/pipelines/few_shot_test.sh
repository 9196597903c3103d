#!/usr/bin/env bash
# gen-task few-shot, and the interventions that every tool shares. The model's tokens are single characters, but for names.
source "$(dirname "$0")/common.sh"

bash "$root/data/recipes/circuits/tiny.sh" tiny
edit-model --import tiny -o model
printf '%s\n' 'word,name,other,note' 'a,Mary,John,1' 'bb,Tom,Anna,2' 'c,Paul,Kate,3' 'c,Paul,Kate,4' 'dd,Lucy,Jack,5' 'e,Emma,Mark,6' >pairs.csv
asked() { gen-task few-shot pairs.csv --input word --target name --vocabulary model "$@"; }

# Each prompt with its `text`, its scored `answer`, and the text of each of its token_types.
spelt() {
  cat-records --format ndjson | jq -c --slurpfile ids tiny/vocab.json '
    ($ids[0] | to_entries | sort_by(.value) | map(.key | gsub("Ġ"; " ") | gsub("Ċ"; "\n"))) as $texts
    | def spell: map($texts[.]) | join("");
      . as $p | .text = (.tokens | spell) | .answer = (.targets | map(select(. >= 0)) | spell)
    | .parts = [range(5) as $type | [range(.tokens | length) | select($p.token_types[.] == $type) | $p.tokens[.]] | spell]'
}

asked --shots 2 --order next --prefix '<|endoftext|>Q\n' --template '{note}{{{input}}} {target}\n' | spelt |
  holds 'length == 6 and .[4].text == "<|endoftext|>Q\n6{e} Emma\n1{a} Mary\n5{dd} Lucy" and .[4].answer == " Lucy"'
asked --shots 2 --order next | spelt |
  holds '.[2].text == "dd: Lucy\ne: Emma\nc: Paul" and .[2].parts == [":\n:\n:", "dde", " Lucy Emma", "c", " Paul"]'

# Another program's predictions follow the file, where the numbers of shots take turns. These are right only with 4.
asked --shots 0,1,4 -o turns
cat-records turns --format ndjson | jq -c '.task.shots as $n | {prediction: .targets | map(select(. >= 0) * ($n / 4 | floor))}' >guesses
eval-risk turns --predictions guesses | holds 'map([.examples, .value]) == [[0, 0], [1, 0], [4, 1]]'

# The query is never among its examples, not even as a copy of its row; and more shots extend fewer.
asked --shots 0,1,4 --count 180 | spelt >prompts
holds 'map(.task.shots)[:4] == [0, 1, 4, 0] and all(.text | split("\n") | map(split(":")[0]) | .[-1] as $query | .[:-1] | index($query) | not)
  and (map(select(.task.shots == 4).text) | unique | length > 30)
  and ([range(0; 180; 3) as $i | .[$i + 1].text[:4] == .[$i + 2].text[:4]] | all)' <prompts
cmp <(asked --shots 4 --first 7 --count 1 | spelt | jq .text) <(sed -n 24p prompts | jq .text)

# Shuffled labels keep the inputs, the answer and the length.
for shots in 1 3; do
  { asked --shots $shots | spelt && asked --shots $shots --shuffle-labels | spelt; } |
    holds '[.[:6], .[6:]] | transpose | all(.[0].text != .[1].text and (map([.parts[1, 3, 4], (.tokens | length)]) | .[0] == .[1]))'
done
for split in train test; do asked --shots 1 --test-share 0.4 --split $split | spelt; done |
  holds 'map(select(.task.split == "test").parts[3]) as $held | ($held | length) == 2
    and all(.[]; (.parts[1] | IN($held[]) | not) and (.task.split == "test" or (.parts[3] | IN($held[]) | not)))'

# One pipeline gives accuracy by shots and its figure. Asking the same six queries again does not shrink the error of 0 shots.
asked --shots 0,1,4 | eval-risk model - >once
holds 'map(select(.metric == "accuracy") | [.examples, .task.shots, .prompts]) == [[0, 0, 6], [1, 1, 6], [4, 4, 6]]' <once
is_quiet plot-results once
grep -q '>examples<' stdout.txt
asked --shots 0 --count 600 | eval-risk model - | cat once - |
  holds 'map(select(.metric == "cross_entropy" and .examples == 0).se) | .[1] > 0.8 * .[0]'

refuses 2 "--template: unknown column 'city'" asked --template '{city}: {target}\n'
refuses 2 'needs {target} exactly once' asked --template '{input}'
refuses 2 'not apply to an imported model' train --from model --recipe fast
refuses 2 'too few for --shots 5' asked --shots 5
refuses 2 "--input: unknown column 'input'" gen-task few-shot pairs.csv --vocabulary model
refuses 2 "pairs.csv: line 2: '1' is not one token" asked --shots 0 --foil note
printf 'input,target\na,\nb,c\n' >gap.csv
refuses 2 "gap.csv: line 2: 'target' is empty" gen-task few-shot gap.csv --vocabulary model --shots 0
refuses 2 'line 2: its foil is its answer' asked --shots 0 --foil name

# A title is no pair, and without a header the first pair is one.
{ echo 'Report,,,' && cat pairs.csv; } >titled.csv
tail -n +2 pairs.csv >headless.csv
texts() { gen-task few-shot "$@" --vocabulary model --shots 0 2>/dev/null | spelt | jq .text; }
cmp <(texts titled.csv --input word --target name) <(asked --shots 0 | spelt | jq .text)
cmp <(texts headless.csv --input 1 --target 2 --header-line 0) <(asked --shots 0 | spelt | jq .text)

# An answer of several tokens is scored whole, and position=-1 is the token before it in every tool.
printf 'input,target\na,xyz\nbb,uv\nc,w\n' >long.csv
gen-task few-shot long.csv --vocabulary model --shots 2 -o shown
gen-task few-shot long.csv --vocabulary model --shots 0 -o bare
spelt <bare | holds 'map(.answer) == [" xyz", " uv", " w"]'
last=blocks.1.hook_resid_post:position=-1
first_guesses() { jq -sc "map(select($1)) | group_by(.prompt) | map(min_by(.position) | .ids[0] // .prediction)"; }
eval-risk model shown --per-prompt | first_guesses true >wanted
[[ $(<wanted) != $(eval-risk model bare --per-prompt | first_guesses true) ]] || fail 'the examples change nothing here'
eval-risk model bare --patch $last --patch-from shown --per-prompt | first_guesses .intervention | cmp - wanted
generate model bare --patch $last --patch-from shown | first_guesses .intervention | cmp - wanted
probe model bare --patch $last --patch-from shown --lens --top 1 | first_guesses '.layer == 2' | cmp - wanted
states() { attn-dump model "$@" --hook $last --format ndjson | jq -c ".[\"$last\"][]"; }
cmp <(states shown) <(states bare --patch $last --patch-from shown)

# A saved mean is the mean of the states, and acts as mean ablation does.
attn-dump model shown --hook $last --mean -o mean
{ states shown | jq -sc '{state: (transpose | map(add / 3))}' && cat-records mean --format ndjson; } |
  holds '[.[0].state, .[1]["blocks.1.hook_resid_post"]] | transpose | length == 16 and all(.[1] as $mean | .[0] | near($mean; 1e-6))'
deltas() { eval-risk model shown "$@" | jq -c 'select(.delta and .metric == "cross_entropy")'; }
alike() { holds '.[0].delta as $first | ($first | fabs) > 1e-4 and all(.delta | near($first; 1e-5))'; }
cat-records mean --tensor blocks.1.hook_resid_post --format npy -o mean.npy
{ deltas --ablate $last --ablation mean && deltas --replace $last --vector mean && deltas --ablate $last --add $last --vector mean.npy; } | alike
{ deltas --replace $last --vector mean --scale 0 && deltas --ablate $last; } | alike
# What a head writes is its z through its block of the output matrix, so masking either is the same.
{ deltas --mask-head 1.1 && deltas --ablate 'blocks.1.attn.hook_result:head=1'; } | alike
attn-dump model shown --mean --sum --hook='*.1.attn.hook_result:head='{0,1} -o heads
attn-dump model shown --mean --hook blocks.1.hook_attn_out -o whole
{ deltas --add $last --vector heads --scale 50 && deltas --add $last --vector whole --scale 50; } | alike

# A mask reaches the new tokens too, as pruning does.
cmp <(generate model shown --mask-head 0.1 | jq -c .ids) <(edit-model model --prune 0.1 | generate - shown | jq -c .ids)
gen-task induction --alphabet 8 --length 8 --count 40 -o cycles
probes() { probe "$@" cycles --target tokens --as numbers --control=false | jq -c '{value}'; }
{ probes model --mask-head 0.1 && probes <(edit-model model --prune 0.1); } |
  holds '(length / 2) as $n | [.[:$n], .[$n:]] | transpose | all(.[1].value as $pruned | .[0].value | near($pruned; 1e-3))'

attn-dump model bare --prompt 0 --layer 0 --head 0 >map
holds 'map(select(.query == 1) | [.query_token, .key_token]) == [[":", "a"], [":", ":"]]' <map
plot-results map | grep -q '>x<'

refuses 2 'no prompt has the position 99' eval-risk model bare --ablate blocks.0.hook_resid_pre:position=99
refuses 2 'only between prompts of one length' eval-risk model bare --patch blocks.0.hook_resid_pre --patch-from shown
refuses 2 'takes one vector of 8 numbers' eval-risk model bare --add blocks.0.attn.hook_z:head=0 --vector <(echo '{"v": [1, 2]}')
attn-dump model shown --hook '*resid_post' --mean -o means
refuses 2 'has 2 vectors and none for blocks.0.hook_mlp_out' eval-risk model bare --add blocks.0.hook_mlp_out --vector means
attn-dump model shown --hook blocks.1.attn.hook_z --mean -o inner
refuses 2 'means nothing at blocks.0.attn.hook_z' attribute model bare --vector inner
gen-task few-shot long.csv --vocabulary model --shots 2 --shuffle-labels -o shuffled
refuses 2 'tokens of type 2 stand elsewhere' attribute model shown --corrupt shuffled --tokens 2
refuses 2 'no prompt has the position 50' attribute model shown --corrupt shuffled --by position --position -1,50
refuses 2 'can be read only once' attribute model - --corrupt - <shown
attribute model shown --corrupt shuffled --by position --position -1 | holds 'all(.token == ":")'
# Late positions are in fewer prompts, and a row's gap is that of its own.
asked --shots 1 --order next | attribute model - --corrupt <(asked --shots 1 --order next --shuffle-labels) --by position |
  holds '(map(.prompts) | unique | length > 1) and all(.value as $value | .share * (.clean - .corrupt) | near($value; 1e-7))'
refuses 2 '--vector goes together with' generate model bare --add $last
refuses 2 'would be overwritten' attn-dump model bare --add $last --vector mean -o mean
echo '{"tokens": [1, 2, 3], "targets": [-1, 3, -1]}' >early
warns 'comes after every scored token' eval-risk model early --ablate $last
