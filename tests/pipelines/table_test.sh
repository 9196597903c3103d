#!/usr/bin/env bash
# Real data: units, the split, and a file that moves or changes.
source "$(dirname "$0")/common.sh"

# price = 500 + 100 a - 20 b
awk 'BEGIN { print "id,a,price,b"
             for (i = 0; i < 300; i++) { a = i % 17; b = i * 7 % 23; print "r" i "," a "," 500 + 100 * a - 20 * b "," b } }' >data.csv
task=(gen-task table data.csv --target price --ignore id --examples 8)
refuses 2 "data.csv: line 2: column 'id' holds 'r0'" gen-task table data.csv --target price
refuses 2 'valid: id, a, price, b' gen-task table data.csv --target prize

"${task[@]}" | train --arch gpt2 --layers 1 --width 16 --steps 600 --lr 0.01 -o model
eval-risk model --held-out --baseline zero --baseline ols >rows
# The prices vary by 100^2 (17^2 - 1) / 12 + 20^2 (23^2 - 1) / 12 = 257,600.
holds '(risk("zero"; "mse").value | near(257600; 100000)) and risk("ols"; "mse").value < 1 and
       risk("model"; "mse").value < 0.05 * risk("zero"; "mse").value' <rows
for scramble in false true; do
  "${task[@]}" --scramble=$scramble --count 20 | eval-risk --baseline zero --per-prompt |
    holds 'all(.prediction == .task["target-mean"] and (.y | round % 20 == 0))'
done

mkdir elsewhere
(cd elsewhere && eval-risk ../model --held-out --baseline zero --baseline ols) | cmp - rows
mv data.csv moved.csv
refuses 2 'data.csv has gone; say where it is now with --data' eval-risk model --held-out
eval-risk model --held-out --data moved.csv --baseline zero --baseline ols | jq -c 'del(.task.data)' | cmp - <(jq -c 'del(.task.data)' rows)
{ cat moved.csv && echo 'r300,1,580,1'; } >data.csv
refuses 2 'data.csv has changed' eval-risk model --held-out
refuses 2 'data.csv has changed' gen-task --like model
