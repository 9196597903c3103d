#!/usr/bin/env bash
# A model remembers what its table meant: the columns, their scaling, the classes, and its rows.
source "$(dirname "$0")/common.sh"

# y is 1000 + the row's number, so a label says which row it is. Row 7 lacks b.
awk 'BEGIN { print "a,b,colour,y"; split("red green blue", colours)
             for (i = 1; i <= 200; i++) print i * 37 % 41 "," (i == 7 ? "" : i * 13 % 17 ".5") "," colours[i % 3 + 1] "," 1000 + i }' >t.csv
tiny=(--arch gpt2 --layers 1 --width 8 --heads 1 --batch 16)
trained() { gen-task table "$@" --examples 15 --count 160 2>/dev/null | train "${tiny[@]}" --steps 10; }
# The rows that some prompts hold.
rows() { gen-task "$@" --examples 15 --count 160 --format ndjson 2>warnings |
  jq -r '.task as $t | .y[] | . * $t["target-sd"] + $t["target-mean"] | round' | sort -u; }
# The model's output for each row, from prompts of one row.
predictions() { eval-risk "$@" --per-prompt | jq -s 'map({key: (.y | round | tostring), value: .prediction}) | from_entries'; }
agree() { jq -s '. as [$a, $b] | $b | to_entries | map(select($a[.key]) | .value - $a[.key] | fabs) | {count: length, most: max}' "$@" |
  holds '.[0] | .count >= 5 and .most < 1e-3'; }

trained t.csv --target y >model
rows table t.csv --target y >seen
rows --like model >unseen
[[ $(wc -l <seen) == 160 && $(wc -l <unseen) == 40 && ! -s warnings && -z $(comm -12 seen unseen) ]]

# Whatever changes, the test side is the 40 rows that the model has not seen.
{ head -n 1 t.csv && tail -n +2 t.csv | tac; } >reversed.csv
awk -F , -v OFS=';' '{ sub(/\.5/, ",50", $2); print $4, NR == 1 ? "extra" : NR * 7 % 5, $3, $2, toupper($1) }' reversed.csv >resaved.csv
for change in '--world-seed 1' '--split-by content' '--ignore b --world-seed 2' 'table reversed.csv' 'table resaved.csv --target y'; do
  read -ra words <<<"$change"
  rows "${words[@]}" --like model | cmp - unseen
  grep -q 'the model was trained on' warnings
done
rows --like model --on-missing drop | cmp - <(grep -vx 1007 unseen)
{ cat t.csv && echo 3,2.5,red,1201; } >longer.csv
rows table longer.csv --like model | cmp - <(cat unseen && echo 1201)
gen-task table reversed.csv --target a --like model --count 160 --format ndjson 2>warnings | jq '.row_keys[]' | sort -u | wc -l | grep -qx 40
grep -q "the model predicts 'y'" warnings
gen-task table reversed.csv --target y --split test --examples 15 --count 4 -o careless 2>/dev/null
warns 'was trained on these prompts' eval-risk model careless

# So it is where columns have other names or none, or where one is empty or absent.
sed '1s/y$/amount/' reversed.csv >renamed.csv
rows table renamed.csv --target amount --like model | cmp - unseen
grep -q 'its inputs are found by name' warnings
tail -n +2 reversed.csv >nameless.csv
rows table nameless.csv --target 4 --like model | cmp - unseen
awk -F , -v OFS=, 'NR > 1 { $3 = "" } 1' reversed.csv >emptied.csv
rows table emptied.csv --like model | cmp - unseen
cut -d , -f 1,2,4 renamed.csv >absent.csv
rows table absent.csv --target amount --like model | cmp - unseen
awk -F , -v OFS=, '{ $4 = NR == 1 ? "double" : 2 * $4 } 1' reversed.csv >doubled.csv
rows table doubled.csv --target double --like model | cmp - <(awk '{ print 2 * $1 }' unseen)
awk -F , -v OFS=, 'NR > 1 { $2 = "" } 1' emptied.csv >sparse.csv
rows table sparse.csv --like model >/dev/null
grep -q "without values in 'b, colour', the model's training rows cannot all be recognised" warnings
printf '%s\n' 0,0,red,1 2,3,blue,4 >zeros.csv
refuses 2 'holds numbers, and not the names of columns' gen-task table zeros.csv --like model --count 1

# A file of new rows is tested in part, or whole.
awk -F , -v OFS=, 'NR > 1 { $4 += 1000 } 1' t.csv >new.csv
[[ $(rows table new.csv --like model | wc -l) == 40 ]]
grep -q 'none of these 200 rows, and the test side is 40 of them; --test-share 1' warnings
rows table new.csv --like model --test-share 1 | cmp - <(seq 2001 2200)
rows table reversed.csv --like model --test-share 1 | cmp - unseen
refuses 2 'no training rows' gen-task table new.csv --target y --test-share 1 --count 1

# The model needs no file for that, also after fine-tuning on more rows.
cp t.csv gone.csv && trained gone.csv --target y >orphan && cp reversed.csv gone.csv
rows table gone.csv --like orphan | cmp - unseen
rows table emptied.csv --like orphan >/dev/null
grep -q 'cannot all be recognised' warnings
grep -F -e a,b -f <(head -n 20 unseen) t.csv >more.csv
gen-task table more.csv --target y --examples 15 --count 16 2>/dev/null | train --from model --steps 1 --batch 16 -o tuned
rows table longer.csv --like tuned --world-seed 5 >left
[[ $(wc -l <left) == 25 && -z $(comm -12 seen left) ]]
cat-records model tuned --describe | holds '.[0].record.task.columns == .[1].record.task.columns'

# A model that lists neither rows nor columns, as those of the first release, gets them from its file.
forgetful() { cat-records "$1" --format ndjson |
  jq -c 'del(.checksum, .task.columns, .trained_on.rows, .trained_on.runs[].keyed, .trained_on.runs[].key_columns)'; }
forgetful model >old
rows table resaved.csv --like old | cmp - unseen
forgetful orphan >old
rows table reversed.csv --like old >/dev/null
grep -q 'may have been trained on these test rows' warnings

# A row gets the same prediction from any file, with or without --like. This one has another order,
# other means, and no red.
gen-task table t.csv --target y --examples 0 2>/dev/null | train "${tiny[@]}" --steps 30 --lr 0.02 -o plain
predictions plain --held-out --count 400 >expected
holds '.[0] | [.[]] | max - min > 1' <expected
awk -F , -v OFS=, 'NR == 1 || ($3 != "red" && $1 < 30 && NR != 8) { print $3, $4, $2, $1 }' t.csv >part.csv
gen-task table part.csv --like plain --count 400 2>/dev/null | predictions plain - | agree expected -
gen-task table part.csv --target y --examples 0 --count 800 -o prompts 2>/dev/null
predictions plain prompts 2>/dev/null | agree expected -
edit-model plain --export exported && edit-model --import exported -o back
predictions back prompts 2>/dev/null | agree expected -
edit-model model --export exported2 && edit-model --import exported2 -o back
rows table reversed.csv --like back | cmp - unseen
eval-risk model plain prompts 2>/dev/null | jq -c 'select(.step == 30)' | cmp - <(eval-risk plain prompts 2>/dev/null)
eval-risk plain --held-out --count 8 | holds 'all(.task | has("columns") | not)'
cut -d , -f 1,3,4 t.csv >narrow.csv
refuses 2 "lacks the model's columns 'b'" gen-task table narrow.csv --like plain --count 1
refuses 2 "lacks the model's columns 'b'" gen-task table narrow.csv --like plain --ignore b --count 1
sed 's/^a,b/a,c/' t.csv | gen-task table - --target y --examples 0 --count 1 -o prompts 2>/dev/null
eval-risk plain prompts 2>&1 >/dev/null | grep -c "lack the model's column 'b'" >/dev/null
sed 's/red/pink/' t.csv | gen-task table - --like plain --count 1 2>&1 >prompts | grep -c "'pink', which the model has not met" >/dev/null

# Classes keep their numbers in a file that lacks the first.
awk -F , -v OFS=, '{ print $1, NR == 1 ? "size" : $1 < 14 ? "big" : $1 < 28 ? "medium" : "small" }' t.csv >sizes.csv
gen-task table sizes.csv --target size --examples 0 2>/dev/null | train "${tiny[@]}" --steps 200 --lr 0.02 -o classifier
cat-records classifier --describe | holds '.[0].record.class_names == ["big", "medium", "small"]'
awk 'BEGIN { print "size,a"; for (i = 1; i <= 40; i++) print (i % 2 ? "Medium," 20 : "Small," 35) "." i "1" }' >two.csv
for like in '--like classifier' '--target size --examples 0'; do
  read -ra words <<<"$like"
  gen-task table two.csv "${words[@]}" --count 50 2>/dev/null | eval-risk classifier - | holds 'risk("model"; "accuracy").value == 1'
done
# `zero` predicts the model's commonest class, which the new file lacks.
awk 'BEGIN { print "a,size"; for (i = 1; i <= 100; i++) print i / 7 "," (i <= 80 ? "big" : i % 2 ? "medium" : "small") }' >skewed.csv
gen-task table skewed.csv --target size --examples 0 2>/dev/null | train "${tiny[@]}" --steps 1 -o skewed
for like in '--like skewed' '--target size --examples 0'; do
  read -ra words <<<"$like"
  gen-task table two.csv "${words[@]}" --count 50 2>/dev/null | eval-risk skewed - --baseline zero | holds 'risk("zero"; "accuracy").value == 0'
done
sed -i 's/Small/huge/' two.csv
refuses 2 "has the classes 'huge', and the model knows only 'big, medium, small'" gen-task table two.csv --like classifier --count 1

# Split by content, a row keeps its side when others come, go or move.
rows table t.csv --target y --split-by content --split test >kept
rows table resaved.csv --target y --ignore extra --split-by content --split test | cmp - kept
head -n 151 t.csv >growing.csv
rows table growing.csv --target y --split-by content --split test | cmp - <(awk '$1 <= 1150' kept)
trained growing.csv --target y --split-by content >model
cp t.csv growing.csv
rows --like model | cmp - kept
grep -q 'its old rows keep their sides' warnings

# No header; NA as a category; and a count of the rows that a row without a target interrupts.
numbers() { gen-task table "$@" --examples 3 --count 4 --format ndjson 2>warnings | jq -c '[.x, .y]'; }
numbers t.csv --target y >expected
tail -n +2 t.csv >bare.csv
numbers bare.csv --target 4 | cmp - expected
grep -q 'has no header' warnings
numbers bare.csv --target 4 --header-line 0 | cmp - expected
{ echo 0,1,2,3 && cat bare.csv; } | numbers - --target 3 | cmp - expected
numbers bare.csv --target 1001 >/dev/null
grep -q 'looks like data, but is taken as the header' warnings
refuses 2 'needs --header-line 0' gen-task table t.csv --target 4 --count 1
trained bare.csv --target 4 >model
rows --like model | cmp - unseen
sed 's/green/NA/' t.csv | numbers - --target y --not-missing NA | cmp - expected
for gap in -999 -999.0 -9.99e2 '(999)'; do
  sed "8s/,,/,$gap,/" t.csv >coded.csv
  numbers coded.csv --target y --missing -999 | cmp - expected
done
# A model keeps its reading of such a gap. That of the first release was a number.
trained coded.csv --target y --missing -999 >model
gen-task --like model --split train --examples 3 --count 4 --format ndjson 2>/dev/null | jq -c '[.x, .y]' | cmp - expected
trained coded.csv --target y >model
forgetful model | jq -c '(.task, .trained_on.runs[].task).missing = ["-999"]' >old
gen-task --like old --split train --examples 3 --count 4 --format ndjson | jq -c '[.x, .y]' | cmp - <(numbers coded.csv --target y)
sed 's/,1009$/,/' t.csv >gap.csv
awk '{ print (NR == 1 ? "line" : NR - 1) "," $0 }' gap.csv | numbers - --target y | cmp - <(numbers gap.csv --target y)
