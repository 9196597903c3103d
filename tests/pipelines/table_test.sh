#!/usr/bin/env bash
# Real data: units, the split, and a file that moves or changes.
source "$(dirname "$0")/common.sh"

# price = 500 + 100 a - 20 b
awk 'BEGIN { print "id,a,price,b"
             for (i = 0; i < 300; i++) { a = i % 17; b = i * 7 % 23; print "r" i "," a "," 500 + 100 * a - 20 * b "," b } }' >data.csv
task=(gen-task table data.csv --target price --ignore id --examples 8)
refuses 2 "data.csv: line 2: column 'id' holds 'r0'" gen-task table data.csv --target price --numeric id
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

# The same prompts, however the file was saved.
prompts_of() { gen-task table "$@" --examples 8 --count 5 --format ndjson 2>warnings | jq -c '[.x, .y]'; }
awk -F , -v OFS=, 'NR == 1 { print "Größe,colour,price,note"; next }
  { print $2 ".25", NR % 3 ? (NR % 2 ? "grün" : "red") : "blue", NR % 50 ? $3 ".5" : "NA", "no. " NR }' data.csv >plain.csv
prompts_of plain.csv --target price >expected
holds '.[0][0][0] | length == 4' <expected
[[ $(<warnings) == *"3 categories: 'blue, grün, red'"*"'note' is free text"*'6 rows without a target'* ]]
sed 's/,/;/g; s/\.\([25]\)/,\1/g; s/$/\r/' plain.csv | iconv -f UTF-8 -t LATIN1 >latin.csv
{ printf 'Prices\t\t\t\n\n' && tr , '\t' <plain.csv; } | iconv -f UTF-8 -t UTF-16 >wide.txt
{ printf '\xEF\xBB\xBF' && sed 's/[^,]*/"&"/g; 7s/$/\n,,,/' plain.csv; } >quoted.csv
for file in latin.csv wide.txt quoted.csv; do prompts_of $file --target PRICE | cmp - expected; done

# A column of texts is named as any other.
printf '%s\n' '[PAD]' '[UNK]' '[CLS]' '[SEP]' good bad >vocab.txt
printf 'Review,REVIEW\ngood,bad\n' >reviews.csv
gen-task text reviews.csv --vocabulary vocab.txt --text REVIEW --format ndjson | holds '.[0].tokens == [2, 5, 3]'
refuses 2 'may be Review or REVIEW' gen-task text reviews.csv --vocabulary vocab.txt --text review

# Classes: a tree separates them, and `zero` names the commoner, which 12 of 17 values of a give.
awk -F , -v OFS=, '{ print $2, $4, NR == 1 ? "size" : $2 < 5 ? "small" : "big" }' data.csv >classes.csv
gen-task table classes.csv --target size 2>/dev/null |
  train --arch gpt2 --layers 1 --width 16 --batch 8 --steps 300 --lr 0.01 -o classifier
eval-risk classifier --held-out --count 500 --at queries --baseline zero --baseline tree 2>warnings |
  holds '(risk("zero"; "accuracy").value | near(12 / 17; 0.2)) and risk("tree"; "accuracy").value > 0.9 and
         risk("model"; "accuracy").value > 0.9'
[[ ! -s warnings ]]

# A step of descent made for 4 inputs, on 2 padded ones, is that step on the table itself.
gen-model gd --dim 4 --steps 1 --rate 1 -o descent
gen-task table data.csv --target price --ignore id --like descent --count 200 | eval-risk descent - >padded
"${task[@]}" --examples 16 --split test --count 200 | eval-risk --baseline averaging | cat - padded |
  holds 'risk("model"; "mse").value / risk("averaging"; "mse").value | near(1; 1e-5)'
refuses 2 'more than the 1 of --dim or the model; leave some out with --ignore: a, b' "${task[@]}" --dim 1

# A table whose numbers would take more room than its text is parsed as it is drawn.
awk 'BEGIN { print "a,b,c,d,e,f,g,h,i,y"
             for (i = 0; i < 300000; i++) { for (k = 1; k < 10; k++) printf "%d,", i % (k + 1); print 2 * (i % 10) - i % 7 } }' >large.csv
gen-task table large.csv --target y --examples 40 --count 20 | eval-risk --baseline ols | holds '.[0].value < 1e-6'

# Rows through a spreadsheet, and a config file as people write one.
echo '{"kind":"result","note":"=1+1","code":"007","city":"Zürich","value":-0.5}' | tee row | cat-records --format csv >row.csv
cmp row.csv <(printf "\xEF\xBB\xBFkind,note,code,city,value\nresult,'=1+1,'007,Zürich,-0.5\n")
sed 's/,/;/g; s/0\.5/0,5/' row.csv | iconv -f UTF-8 -t UTF-16 | cat-records --from-csv | cmp - row
printf ',a,b,c,d,e\n0,True,FALSE,TRUE,False,%s\n' "'True" | cat-records --from-csv 2>&1 |
  cmp - <(echo '{"a":true,"b":false,"c":true,"d":false,"e":"True"}')
printf 'My results,,\nkind,seed,value\nresult,1,2\n' >titled.csv
warns 'line 2: column 2 has no name' cat-records titled.csv
# Very wide rows, and a name that two fields share.
jq -nc '{kind: "result", w: ([range(100000) | {key: "c\(.)", value: .}] | from_entries)}' >wide
cat-records wide --format csv | cat-records --from-csv | jq -c . | cmp - wide
cat-records wide wide --group-by kind --value w.c7 | holds '.[0] | .count == 2 and .w.c7 == 7 and .w.c99999 == 99999'
refuses 2 'w.c198, and 99801 more' cat-records wide --group-by kind
cmp <(cat-records wide --format table | tail -n 1 | tr -s ' ' '\n' | grep .) <(seq 0 99999)
echo '{"kind":"result","a":{"b":1},"c":2,"a.b":3} {"kind":"result","d":4,"c":5}' | cat-records --format csv |
  cmp - <(printf 'kind,a.b,c,d\nresult,3,2,\nresult,,5,4\n')
printf '// mine\r\n{\r\n "World_Seed": 3,\r\n "--examples": 2, "noise": null,\r\n}\r\n' | iconv -t UTF-16 >config
cmp <(gen-task linear-regression --config config --count 1) <(gen-task linear-regression --world-seed 3 --examples 2 --count 1)

mkdir elsewhere
(cd elsewhere && eval-risk ../model --held-out --baseline zero --baseline ols) | cmp - rows
mv data.csv moved.csv
refuses 2 'data.csv has gone; say where it is now with --data' eval-risk model --held-out
eval-risk model --held-out --data moved.csv --baseline zero --baseline ols | jq -c 'del(.task.data)' | cmp - <(jq -c 'del(.task.data)' rows)
{ cat moved.csv && echo 'r300,1,580,1'; } >data.csv
refuses 2 'data.csv has changed' eval-risk model --held-out
refuses 2 'data.csv has changed' gen-task --like model
