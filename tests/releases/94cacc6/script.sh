#!/usr/bin/env bash
# A user's script, written against this release and never changed afterwards. It starts in a folder
# whose 1/ has the stored files of format 1.
set -euo pipefail
cd 1

# rows COMMAND: each of its rows with the command's text, and then its exit code.
rows() {
  local code=0
  bash -o pipefail -c "$1" >output 2>/dev/null || code=$?
  jq -c --arg script "$1" '. + {$script}' output
  jq -nc --arg script "$1" --argjson exit $code '{$script, $exit}'
}
as_text='cat-records --format ndjson'
# The hashes in a history follow the last bit of every weight.
described="cat-records --describe | jq -c '.record.history[] |= {tool, options}'"

# Every task gives the same prompts.
printf '%s\n' a,b,kind,y 1,2.5,x,1 2,1.5,z,3 3,0.5,x,2 4,4,z,7 5,3,x,5 6,1,z,4 7,2,x,8 8,6,z,9 9,1,x,6 10,5,z,11 >table.csv
printf '%s\n' text,label 'the cat is good.,yes' 'the dog is bad.,no' 'the film is fine.,yes' 'the book is poor.,no' >texts.csv
for task in linear-regression 'sparse-regression --sparsity 1 --zeta 0.2' linear-classification quadratic-regression relu-regression \
  decision-tree 'linear-regression --pool 4 --shift skewed' representation dynamics linear-map trigonometric-map exponential-map; do
  rows "gen-task $task --dim 2 --examples 3 --count 2 --format ndjson"
done
for task in 'markov-chains --examples 3' markov-tokens histogram lookup sorting 'table table.csv --target y --examples 2' \
  'text texts.csv --text text --target label --vocabulary bert.model' 'text texts.csv --text text --vocabulary tokens-imported.model' \
  '--like vectors-gpt2.model --noise 0.3'; do
  rows "gen-task $task --count 2 --format ndjson"
done

# Baselines, tuned and given.
for baseline in zero mean ols ridge lasso:lambda=0.1 soft:lambda=0.1 gd:steps=3,rate=0.1 pre-gd:steps=2,rate=auto averaging knn tree \
  boosted-trees:steps=3 relu-net:steps=3,hidden=4 bayes; do
  rows "gen-task linear-regression --dim 3 --examples 8 --noise 0.5 --count 32 | eval-risk --baseline $baseline --tune-count 200"
done
rows 'gen-task representation --count 16 | eval-risk --baseline feature-ridge:penalty=1 --baseline raw-ridge:penalty=1 --baseline bayes'
rows 'gen-task markov-tokens --count 16 | eval-risk --baseline unigram --baseline bigram --baseline bayes'
rows 'gen-task table table.csv --target y --examples 3 --count 16 | eval-risk --baseline mean --median --metric pearson'
rows 'eval-risk --list-settings | jq -c "select(.setting == \"lambda\") | del(.methods)"'

# Every stored model in every tool.
for model in *-*.model; do
  prompts=${model%%-*}.prompts
  rows "cat-records $model --describe"
  rows "eval-risk $model $prompts --median"
  rows "eval-risk $model $prompts --per-prompt"
  rows "eval-risk $model $prompts --mask-each-head | jq -c 'del(.importance)'"
  rows "eval-risk $model $prompts --ablate blocks.0.attn.hook_z --ablation mean"
  rows "eval-risk $model $prompts --ablate blocks.0.attn.hook_pattern:head=0 --ablation resample"
  rows "attn-dump $model $prompts --layer 0 --head 0 --statistics"
  rows "attn-dump $model $prompts --hook 'blocks.0.*' --prompt 1 --format ndjson"
  rows "attn-dump $model --list-hooks"
  rows "edit-model $model --name copy --tag a=1 | $described"
done
rows 'eval-risk vectors-gpt2.model --held-out --count 64 --at all --baseline ols'
rows 'eval-risk vectors-linear.model --held-out --count 64 --mask-each-head'
gen-task --like vectors-gpt2.model --seed 5 --count 4 -o donors
rows 'eval-risk vectors-gpt2.model vectors.prompts --patch blocks.0.hook_resid_post:tokens=y --patch-from donors'
rows 'eval-risk tokens-counting.model --held-out --count 32 --confusion'
rows 'attn-dump vectors-gpt2.model vectors.ndjson --layer 1 --head 1'
rows 'attn-dump vectors-lsa.model vectors.prompts --scores --layer 0'
rows 'attn-dump vectors-attention.model vectors.prompts --effective-rank'
rows 'attn-dump vectors-pre-gd.model --held-out --count 32 --layer 0 --coordinates'
rows 'attn-dump tokens-counting.model --singular-values blocks.0.mlp.up.weight'
rows 'attn-dump tokens-counting.model --overlaps embed.weight'
rows 'attn-dump bert.model tokens.prompts --hook blocks.1.hook_resid_post --prompt 0 --format ndjson'
rows 'probe vectors-linear.model --held-out --count 256 --target w --penalty 0.01'
rows 'probe vectors-gpt2.model --held-out --count 256 --baseline bayes --tokens x --penalty 0.01'
rows 'gen-task --like vectors-linear.model --queries 4 --count 32 | probe vectors-linear.model - --p-probing --steps 1,2'
rows 'probe tokens-counting.model --mixture 0,1 --grid 2'

# Training, with each preset's defaults and with other choices.
for options in gpt2 linear lsa attention 'gpt2 --width 8 --dropout 0.2 --norm post --layer 1:heads=4,attention=relu' \
  'linear --width 8 --heads 2 --mlp-width 4 --optimizer sgd --momentum 0.5 --freeze "embed.*"' \
  'lsa --layers 3 --heads 2 --params last-row --optimizer adamw --weight-decay 0.1' \
  'attention --layers 2 --skip --features 5 --augment values --augment-form serial --uniform 0.2' \
  'attention --alpha 0.2 --alpha-form dual --negatives 0.5 --negatives-form dual'; do
  rows "train training.prompts --arch $options --steps 4 --batch 8 --warmup 0 --dtype f64 --log log -o model && cat log"
  rows "eval-risk model vectors.prompts # after $options"
  rows "<model $described # after $options"
done
for options in 'counting --mixing lin --softmax' 'counting --embeddings frozen' 'counting --mixing bos' 'gpt2 --width 8'; do
  rows "gen-task histogram | train --arch $options --steps 4 --warmup 0 --dtype f64 --emit-at 2 | eval-risk --held-out --count 16"
done
rows 'cp halfway.checkpoint state && train training.prompts --arch lsa --steps 20 --batch 4 --checkpoint state | eval-risk vectors.prompts -'
rows "<state $described"
gen-task text texts.csv --text text --target label --vocabulary bert.model -o texts
rows 'train texts --from bert.model --epochs 2 --lr 0.001 --dtype f64 | eval-risk texts -'

# Editing, constructions and claims.
for edit in '--prune 0.1' '--attention linear --layers 1' '--alpha 0.1 --augment both --features 4' '--cut 1 --embedding transformer --dim 2'; do
  rows "edit-model vectors-gpt2.model $edit | eval-risk vectors.prompts -"
done
rows 'edit-model vectors-attention.model --plain | eval-risk vectors.prompts -'
rows 'edit-model bert.model --export exported && jq -c . exported/config.json'
rows "edit-model --import exported | $described"
for construction in gd pre-gd counting 'ridge-decoder --steps 2' markov-optimum regression-optimum; do
  rows "gen-model $construction | eval-risk --held-out --count 16"
done
rows 'bound-check construction vectors-pre-gd.model --held-out --count 16'
rows 'gen-model counting --alphabet 6 --length 4 | bound-check counting'
rows 'gen-model ridge-decoder --steps 2 | bound-check ridge-decoder --held-out --count 4'
rows 'bound-check markov-optimum --examples 30 --initial 0.7,0.3'
rows 'edit-model vectors-gpt2.model --negatives 0.5 --negatives-form dual | bound-check dual-model --held-out --count 4 --by-step'
rows 'gen-task sparse-regression --count 16 | bound-check softmax-limit --eps 0.001 --formula published --strict'

# Conversions, summaries and a sweep.
rows "cat-records table.csv --format csv | $as_text --from-csv"
rows 'eval-risk vectors-gpt2.model vectors-lsa.model vectors.prompts | cat-records --group-by metric'
cat >grid.mk <<'END'
GRID := examples seed
examples := 2 3
seed := 1 2
RUN = gen-task linear-regression --dim 2 --examples $(examples) --seed $(seed) --count 16 | \
  eval-risk --baseline averaging --at all $(if $(filter 3_2,$(examples)_$(seed)),--count 99)
END
rows 'env -u MAKEFLAGS sweep grid.mk'
rows 'cat grid.ndjson'
rows "jq -c 'del(.error)' grid.summary.ndjson"
rows "env -u MAKEFLAGS sweep grid.mk grid.status | jq -c '{run, state}'"

# Exit codes.
rows 'train training.prompts --arch lsa --width 4'
rows 'train training.prompts --arch lsa --steps 9 --batch 8 --lr 1e30 -o /dev/null'
rows 'eval-risk vectors-gpt2.model tokens.prompts'
