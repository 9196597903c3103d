#!/usr/bin/env bash
# What eval-risk reports.
source "$(dirname "$0")/common.sh"

echo '{"x":[[1,0],[0,2],[1,1]],"y":[1,0,3]}
      {"x":[[1,0],[0,2],[1,1]],"y":[1,0,5],"weight":[1,1,3]}' >by-hand
eval-risk by-hand --baseline ols | holds 'length == 1 and (.[0] | .kind == "risk" and .examples == 2 and
  .prompts == 2 and (.value | near((4 + 3 * 16) / 4; 1e-12)))'
eval-risk by-hand --baseline ols --per-prompt --tag run=7 |
  holds 'map([.kind, .prompt, .position, .y, .run]) == [["prediction", 0, 2, 3, 7], ["prediction", 1, 2, 5, 7]]'

# Noiseless least squares has the risk d - k after k examples.
gen-task linear-regression --dim 4 --examples 6 --count 20000 | eval-risk --baseline ols --at all |
  holds 'map(select(.metric == "mse")) | map(.examples) == [range(7)] and
         all(.[]; ([4 - .examples, 0] | max) as $exact | (4 * .se + 1e-6) as $allowed | .value | near($exact; $allowed))'

# Tuning finds the reference settings and risks, also from prompts that do not say their task.
gen-task sparse-regression --prior sign --examples 64 --noise 0.5 --queries 8 --count 3000 -o sparse
matches_reference='def agrees($m; $x; $se): risk($m; "excess") | (4 * hypot(.se; $se)) as $allowed
  | .tuned and (.value | near($x; $allowed));
  agrees("ridge"; 0.07685; 0.00031) and agrees("lasso"; 0.04606; 0.00025) and agrees("soft"; 0.2009; 0.001) and
  agrees("gd"; 0.08465; 0.00035) and agrees("pre-gd"; 0.04446; 0.00032) and
  risk("ridge"; "mse").lambda == 0.0625 and risk("soft"; "mse").lambda == 0.125 and risk("pre-gd"; "mse").steps == 32'
tuned=(--baseline ridge --baseline lasso --baseline soft --baseline gd:steps=4 --baseline pre-gd:rate=auto)
eval-risk sparse "${tuned[@]}" | holds "$matches_reference and all(.prompts == 3000)"
cat-records sparse --format ndjson | sed -E 's/"task":\{[^}]*\},//' | eval-risk "${tuned[@]}" |
  holds "$matches_reference and all(.prompts == 2400 and .task.name == \"custom\")"

# Held out, like the model, from a file, first or last: the same prompts and the same rows.
gen-task linear-regression --examples 6 --noise 0.1 --seed 3 |
  train --arch gpt2 --layers 1 --width 16 --steps 30 --emit-every 10 --tag group=a -o models
cat-records models --split each
model=each/000002.safetensors
eval-risk $model --held-out --baseline ridge >rows
holds 'length == 28 and (risk("model"; "mse") | .step == 30 and .group == "a" and .model.width == 16 and
       .task.split == "test" and .prompts == 4096)' <rows
gen-task --like $model | eval-risk $model - --baseline ridge | cmp - rows
gen-task --like $model | eval-risk - $model --baseline ridge | cmp - rows
gen-task --like $model --count 20000 -o many
eval-risk many $model | cmp - <(eval-risk $model many)
eval-risk many $model --count 4096 --baseline ridge | cmp - rows
gen-task --like $model --zeta 0.4 --count 10 | eval-risk $model - | holds 'all(.task.zeta == 0.4 and .task.noise == 0.1)'
eval-risk many models --count 50 --baseline zero | holds 'map(select(.examples == 6 and .metric == "mse") | .step) == [10, null, 20, 30]'

# Tasks are not pooled, and training prompts are noticed.
{ gen-task linear-regression --count 5 && gen-task linear-regression --noise 1 --count 7; } |
  eval-risk --baseline zero | holds 'map(.prompts) == [5, 5, 7, 7]'
warnings() { eval-risk "$@" 2>&1 >/dev/null | grep -c 'was trained on these prompts' || true; }
[[ $(gen-task --like $model --split train --seed 3 --first 1919 | warnings $model -) == 1 ]] || fail 'no warning'
[[ $(gen-task --like $model --split train --seed 3 --first 1920 | warnings $model -) == 0 ]] || fail 'a false warning'
train by-hand --arch lsa --epochs 2 -o own
[[ $(warnings own by-hand) == 1 ]] || fail 'no warning for prompts of our own'
refuses 2 'needs a model trained on one task of gen-task' eval-risk own --held-out

# A method that overflows has an error in place of a value.
gen-task linear-regression --count 5 | eval-risk --baseline gd:steps=5000,rate=100 >overflowed
holds_with_errors 'all(has("error") and (has("value") | not))' <overflowed
if (holds 'all(.value < 1)' <overflowed) 2>/dev/null; then fail 'a row without a value passes for one with a small value'; fi

# Text that was cut from an endless stream has an end, and each task is counted apart.
cut_from() { gen-task linear-regression --dim 1 --examples 1 --noise "$1" --format ndjson | head -n "$2"; }
{ cut_from 0 5000 && cut_from 1 100; } >joined
eval-risk joined --baseline zero | holds 'map(.prompts) == [5000, 5000, 100, 100]'
{ cut_from 0 3000 && cut_from 1 3000; } | eval-risk --baseline zero | holds 'all(.prompts == 3000)'

# On prompts of different lengths, each model has baselines on its own positions.
echo '{"x":[[1],[2]],"y":[1,2]} {"x":[[1],[2],[3]],"y":[1,4,3]}' | jq -c . >ragged
for arch in lsa gpt2; do train ragged --arch $arch --epochs 1 -o $arch; done
eval-risk ragged lsa gpt2 --baseline zero 2>/dev/null |
  holds 'map(select(.method == "zero" and .examples == 1) | [.at, .value]) == [["queries", 4], ["all", 10]]'

# Settings come from the baselines' declarations. Given ones are kept apart in means, and tuned ones are not.
eval-risk --list-settings | holds '(map(select(.tunable).setting) | sort) == ["lambda", "penalty", "rate", "steps"] and
  any(.setting == "neighbours" and .methods == "knn") and any(.setting == "network")'
refuses 2 'scores nothing' eval-risk --list-settings --baseline ols
script -qec 'eval-risk --list-settings' /dev/null </dev/null >screen
grep -q neighbours screen
means_of() {
  for seed in 1 2; do gen-task linear-regression --noise $seed --count 20; done |
    eval-risk --tune-count 20 "${@/#/--baseline=}" | jq -c 'select(.metric == "mse")' | cat-records --group-by examples 2>warning
}
means_of knn knn:neighbours=1 ridge | holds 'map([.neighbours, .lambda, .count]) == [[3, null, 2], [1, null, 2], [null, null, 2]]'
[[ ! -s warning ]] || fail "$(<warning)"
means_of gd:steps=1 gd:steps=64 gd |
  holds 'map([.tuned_settings, .count]) == [["rate", 2], ["rate", 2], ["rate,steps", 2]] and map(.steps)[:2] == [1, 64]'
[[ ! -s warning ]] || fail "$(<warning)"
gen-task linear-regression --count 20 | eval-risk --tune-count 20 --baseline=gd:steps={1,64} | jq -c 'del(.tuned_settings)' >unnamed
warns 'rows of gd with different given settings' cat-records unnamed --group-by examples
is_quiet cat-records unnamed --group-by steps

# Copies of a row keep its standard error.
jq -nc '{kind: "risk"} + ({method: "copied", value: (1, 1), se: 0.25}, {method: "drawn", value: (1, 3), se: 0.25})' |
  cat-records --group-by method | holds 'map(.se) == [0.25, 1]'

# A misspelt metric is refused before any input is waited for.
refuses 2 "unknown metric 'f2'" eval-risk --metric f2 /dev/null
