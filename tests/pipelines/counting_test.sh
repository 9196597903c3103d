#!/usr/bin/env bash
# The counting paper's constructions and their limits, and the views of its section on introspection.
source "$(dirname "$0")/common.sh"

counts() {
  gen-model counting --dtype f32 "${@:2}" | bound-check counting --strict |
    holds 'row("accuracy").value == 1 and row("accuracy").prompts == 9920 and row("margin").value > 0 and ('"$1)"
}
# miscounts WORDS OPTIONS..: refused for that condition, and violated when forced.
miscounts() {
  refuses 2 "$1" gen-model counting "${@:2}" -o out
  gen-model counting "${@:2}" --force -o forced
  violated counting forced
  bound-check counting forced | holds 'row("accuracy") | .value < 1 and (.note | contains("is given the count"))'
}

for mixing in lin dot bos; do
  counts true --mixing $mixing
  counts true --mixing $mixing --softmax --width 35 --mlp-width 33
done
counts '(row("coherence").value | near(0.050; 0.001)) and (row("welch_bound").value | near(2 / 930 | sqrt; 1e-12))' \
  --mixing lin --width 30 --vectors search
counts '(row("coherence").gmin | near(-1 / 9; 1e-6)) and row("coherence").dim == 29' --mixing bos --width 30
counts 'row("coherence").value | near(0.311; 0.001)' --width 10 --mlp-width 32
counts 'row("coherence").value < 1 / 3' --mixing bos --width 9 --mlp-width 32
sharp=(--mixing bos --softmax)
counts '(row("needed_sharpness").value | near(20.8; 0.05)) and (row("sharpness").value | near(21; 1e-3))' "${sharp[@]}" --width 8 --kappa 21
counts 'row("needed_sharpness").value | near(114.4; 0.05)' "${sharp[@]}" --width 4 --kappa 120
counts 'row("needed_sharpness").value | near(4494; 1)' "${sharp[@]}" --width 4 --vectors quarter-circle

miscounts '(L - 1) gmax - (L - 2) gmin < 1' --mixing lin --width 29 --vectors search
miscounts 'needs a --width of at least 30' --width 29
miscounts 'mu^2 < 1 / (L - 1)' --width 8 --mlp-width 32
miscounts 'kappa > ln(L - 1) / (1 - gmax) = 20.8' "${sharp[@]}" --width 8 --kappa 20
miscounts '= 114.4' "${sharp[@]}" --width 4 --kappa 100
miscounts 'inventory construction needs' --softmax --width 8 --vectors binary --kappa 10
miscounts "other tokens' units stay off" --mixing lin --kappa 1
miscounts 'mu <= 0.0909' --width 16 --mlp-width 32 --kappa 1
miscounts 'those of 1 and 2 meet' --kappa 0
# No vectors are made at this size, so --force has nothing to write and is not offered.
refuses 2 'needs a --width of at least 197' gen-model counting --alphabet 600 --width 10 --force -o out
[[ $(<stderr.txt) != *--force* ]]
refuses 2 'a hidden unit for each token' gen-model counting --softmax --mlp-width 31 -o out
refuses 2 'needs --width 4 or more' gen-model counting "${sharp[@]}" --width 3 -o out
refuses 2 'not a model of the histogram task' bound-check counting <(gen-model gd)
refuses 2 'this claim is about gd and pre-gd' bound-check construction --held-out <(gen-model counting)

# A construction is an ordinary model.
gen-model counting --mixing lin --softmax -o inventory
gen-model counting "${sharp[@]}" -o relation
eval-risk inventory relation --held-out | holds 'map(select(.metric == "accuracy").value) == [1, 1]'
gen-task histogram | train --from relation --steps 200 --lr 0.1 -o spoiled
violated counting spoiled

# The own token's share a of the mixture stands for the count 10 a.
probe inventory --mixture 4,5,6 --grid 10 | tee simplex |
  holds 'length == 3 * 66 and all(.value == ([1, [.a1, .a2, 1 - .a1 - .a2][.token - 4] * 10 | round] | max))'
# BOS gets e / ((k + 1) e + 10 - k) at the count k.
probe relation --mixture bos,3 --grid 2000 | tee staircase |
  holds '. as $rows | all(range(1; 11); . as $k | $rows[2000 / (. + 1 + (10 - .) / (1 | exp)) | round].value == $k)'
refuses 2 'valid: 0..31 and bos' probe relation --mixture bos,32
refuses 2 'only --own and --grid apply' probe relation --mixture 1,2 --held-out

attn-dump relation --overlaps embed.weight | tee overlaps |
  holds 'length == 33 * 33 and
         all(.value == if .row == .column then (if .row == 32 then 32 else 1 end) elif .row == 32 or .column == 32 then 1 else 0 end)
         and (last(.[] | select(.row == 0)).cosine | near(1 / (32 | sqrt); 1e-12))'
echo '{"tokens":[1,1,2,3,3,3,4,4,4,4],"targets":[2,2,2,3,3,3,4,4,4,-1]}' | eval-risk inventory - --confusion | tee confusion |
  holds 'map(select(.count > 0) | [.y, .prediction, .count]) == [[2, 1, 1], [2, 2, 2], [3, 3, 3], [4, 4, 3]] and
         (.[0].value | near(1 / 3; 1e-12))'
refuses 2 '--confusion needs classes' eval-risk <(gen-model gd) --held-out --confusion
for rows in simplex staircase overlaps confusion; do plot-results $rows | grep -c '</svg>' >/dev/null; done

# Frozen embeddings keep their bytes, and their noise does not depend on the threads.
frozen() { gen-task histogram | train --arch counting --mixing bos --embeddings frozen --batch 100 "$@"; }
embeddings() { cat-records --tensor embed.weight --format ndjson; }
cmp <(frozen --steps 0 | embeddings) <(frozen --steps 20 | embeddings)
frozen --steps 0 | embeddings | holds '[.. | arrays[] | numbers | . * .] | length == 33 * 32 and (add / 33 | near(1; 0.18))'
cmp <(frozen --steps 20 --threads 1) <(frozen --steps 20 --threads 3)

gen-task lookup | train --arch counting --mlp-width 64 --steps 3000 | eval-risk --held-out --baseline bayes | shown |
  holds 'risk("model"; "accuracy").value >= 0.95 and risk("bayes"; "accuracy").value == 1'

# Sharpness is that of the scores, which says nothing of a pattern that is then edited.
gen-model counting --alphabet 8 --length 4 --mixing bos --softmax --width 5 --mlp-width 1 -o sharp
bound-check counting sharp | holds 'any(.quantity == "sharpness")'
edit-model sharp --uniform 1 | bound-check counting - | holds 'all(.quantity != "sharpness")'
