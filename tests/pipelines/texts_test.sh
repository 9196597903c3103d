#!/usr/bin/env bash
# Texts: the names of classes, the split, answers, and padding.
source "$(dirname "$0")/common.sh"

bash "$root/data/recipes/glue/tiny.sh" tiny
edit-model --import tiny/bert -o bert 2>/dev/null
text() { gen-task text "$@" --format ndjson; }
moods=(--text review --target mood)
accuracy_is() { holds "risk(\"model\"; \"accuracy\").value == $1"; }

# A file that lacks the first class is scored, and trained on, by name.
{ echo review,mood && for _ in {1..8}; do printf '%s\n' good,pos bad,neg fine,neutral; done; } >train.csv
text train.csv "${moods[@]}" --vocabulary bert | train --from bert --epochs 80 --lr 0.01 -o tuned
printf '%s\n' review,mood Good,POS Fine,neutral >test.csv
text test.csv "${moods[@]}" --vocabulary tuned | holds 'map([.label, .classes]) == [[2, 3], [1, 3]]'
text test.csv --like tuned | eval-risk tuned - | accuracy_is 1
text test.csv "${moods[@]}" --vocabulary bert >own
holds 'map(.label) == [0, 1]' <own
eval-risk tuned own | accuracy_is 1
train own --from tuned --epochs 20 --lr 0.003 -o again
text train.csv "${moods[@]}" --vocabulary bert | eval-risk again - 2>/dev/null | accuracy_is 1
cat-records again --describe | holds '.[0].record.class_names == ["neg", "neutral", "pos"]'
printf '%s\n' review,mood nice,pos poor,angry | text - "${moods[@]}" --vocabulary tuned >other
refuses 2 "the classes 'angry', and the model knows only 'neg, neutral, pos'" eval-risk tuned other
refuses 2 --new-head train other --from tuned --epochs 1 -o out
train other --from tuned --new-head --epochs 1 | cat-records --describe | holds '.[0].record.class_names == ["angry", "pos"]'
printf '%s\n' review,mood nice,up poor,down | text - "${moods[@]}" --vocabulary tuned >other
warns 'they are paired in that order' eval-risk tuned other

# A model that numbers GLUE's classes the other way gets them so.
rte() { gen-task glue --set rte --data tiny/glue --format ndjson "$@"; }
cat-records tuned --format ndjson | jq -c 'del(.checksum) | .class_names = ["not_entailment", "entailment"]' >swapped
rte --vocabulary swapped | jq '1 - .label' | cmp - <(rte --vocabulary bert | jq .label)

# Gaps among the labels, and no header.
printf '%s\n' review,mood good,neg bad,pos fine,NA nice,Pos poor, >gaps.csv
text gaps.csv "${moods[@]}" --vocabulary bert 2>warnings | holds 'length == 3 and .[0].task.labels == ["Pos", "neg", "pos"]'
[[ $(<warnings) == *'2 rows without a target'*"'Pos' and 'pos' count as two"* ]]
text gaps.csv "${moods[@]}" --vocabulary bert --not-missing NA 2>/dev/null | holds 'map(.label) == [2, 3, 0, 1]'
printf '%s\n' good,pos bad,neg nice,pos >bare.csv
warns 'has no header' text bare.csv --text 1 --target 2 --vocabulary bert
holds 'map(.label) == [1, 0, 1]' <stdout.txt

# The split. Each text is there twice; in this vocabulary, each digit is a token.
edit-model --import tiny/gpt2 -o gpt2
{ seq 100 199 && seq 100 199; } >twice
texts() { gen-task "$@" --format ndjson 2>warnings | jq -c .tokens | sort -u; }
share=(--vocabulary gpt2 --test-share 0.3)
texts text twice "${share[@]}" >seen
grep -q 'test texts are copies of training texts; --split-by content' warnings
text twice "${share[@]}" 2>/dev/null | train --from gpt2 --epochs 1 -o model
texts text twice --vocabulary gpt2 | comm -23 - seen >unseen
texts --like model | cmp - unseen
texts --like model --world-seed 3 --test-share 0.5 | cmp - unseen
seq 199 -1 100 >once
texts text once --like model | cmp - unseen
edit-model model --export exported && edit-model --import exported -o back
texts text once --like back | cmp - unseen
eval-risk model --held-out 2>/dev/null | holds "all(.task[\"test-prompts\"] == 2 * $(wc -l <unseen))"
refuses 2 'with --unit line' gen-task --like model --unit file
texts text twice "${share[@]}" --split-by content >seen
texts text twice "${share[@]}" --split-by content --split test >unseen
[[ ! -s warnings && -z $(comm -12 seen unseen) && $(cat seen unseen | wc -l) == 100 ]]
holds 'length | near(30; 3 * (100 * 0.3 * 0.7 | sqrt))' <unseen
texts text once "${share[@]}" --split-by content --split test | cmp - unseen

# Answers. A token is mostly one character, with its ASCII code less 33; a space is 95.
answers_are() { holds "map([.targets[] | select(. >= 0) | if . == 95 then 32 else . + 33 end] | implode) == $1"; }
printf '%s\n' 'Peru: Lima ' 'India: New Delhi' >capitals
warns "only the last word of an answer such as 'New Delhi'" text capitals --vocabulary gpt2 --score answer
answers_are '[" Lima", " Delhi"]' <stdout.txt
holds 'all(.answers and .targets[.lengths - 2] == .tokens[.lengths - 1])' <stdout.txt
for separator in : ': '; do
  is_quiet text capitals --vocabulary gpt2 --score answer --answer-after "$separator"
  answers_are '[" Lima", " New Delhi"]' <stdout.txt
done
text capitals --vocabulary gpt2 --unit file --score answer --answer-after : | answers_are '[" New Delhi"]'
printf '12+9=\t21 ok\n' | text - --vocabulary gpt2 --score answer | answers_are '[" 21 ok"]'
printf '%s\n' $'Peru:\tLima' $'Peru: \tLima' $'Peru:\t Lima' | text - --vocabulary gpt2 --score answer >pairs
answers_are '[" Lima", " Lima", " Lima"]' <pairs
jq -c .tokens pairs | uniq | cmp - <(echo 'Peru: Lima' | text - --vocabulary gpt2 | jq -c .tokens)
printf 'q,a\nPeru:,Lima\n' | text - --text q --pair a --vocabulary gpt2 --score answer | answers_are '[" Lima"]'
printf 'Peru:\tLima\n' | text - --vocabulary gpt2 | answers_are '["eru:Lima"]'
warns "splits the last word of 2 texts, such as 'Lima'" text capitals --vocabulary gpt2 --score last
echo 'a: the' | is_quiet text - --vocabulary gpt2 --score last
refuses 2 "line 1: has no '='" text capitals --vocabulary gpt2 --score answer --answer-after =
refuses 2 'cuts off the answer' text capitals --vocabulary gpt2 --score answer --length 12
refuses 2 'nothing before its answer' text once --vocabulary gpt2 --score answer

# One long text pads no other, and a prompt is the same in any run.
{ seq 1000 1999 && printf '%0900d\n' 0 && seq 1000 1999; } >long
text long --vocabulary gpt2 | holds 'map(.tokens | length) == [range(2001) | if . == 1000 then 900 else 4 end]'
gen-task text long --vocabulary gpt2 --first 999 --count 3 | cat-records --format ndjson | holds 'map(.tokens | length) == [4, 900, 4]'
