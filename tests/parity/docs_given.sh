#!/usr/bin/env bash
# docs_given.sh PAGE makes the files that the commands on that page of the manual take for granted.
set -euo pipefail

readme_model() {
  gen-task sparse-regression --dim 8 --sparsity 2 --examples 6 --queries 4 --noise 0.1 |
    train --arch linear "$@"
}

# made_up_table HEADER FILTER: a row for each number up to 300.
made_up_table() { jq -nr "\"$1\", (range(300) | [$2] | @csv)"; }

# Writes tiny/llama, with the vocabulary of tiny/gpt2.
tiny_llama() {
  local tokens
  tokens=$(jq length tiny/gpt2/vocab.json)
  echo '{"tokens":[1,2],"label":3}' |
    train --arch llama --width 16 --vocab "$tokens" --classes "$tokens" --batch 1 --epochs 6 | edit-model --export tiny/llama
  cp tiny/gpt2/{vocab.json,merges.txt} tiny/llama
}

case $1 in
  attn-dump | edit-model | records) readme_model -o model.safetensors ;;
  cat-records)
    readme_model -o model.safetensors
    cat model.safetensors model.safetensors >models
    gen-task --like model.safetensors --count 8 -o prompts
    cat-records prompts --tensor y --format npy -o y.npy
    eval-risk model.safetensors prompts -o rows.ndjson
    ;;
  eval-risk | interventions)
    readme_model -o model.safetensors
    gen-task --like model.safetensors --count 64 -o prompts
    gen-task --like model.safetensors --count 64 --seed 1 -o other-prompts
    ;;
  gen-task | tables)
    readme_model -o model.safetensors
    made_up_table water,age,strength 'sin, . % 28, cos' >concrete.csv
    made_up_table age,bmi,smoker '. % 50, sin, if . % 3 == 0 then "yes" else "no" end' >insurance.csv
    ;;
  few-shot)
    bash data/recipes/circuits/tiny.sh tiny
    edit-model --import tiny -o gpt2.safetensors
    ;;
  finding-heads) bash data/recipes/circuits/tiny.sh tiny/gpt2 ;;
  generate) bash data/recipes/glue/tiny.sh tiny ;;
  plot-results)
    readme_model -o model.safetensors
    for heads in 1 2; do for layers in 1 2; do readme_model --heads $heads --layers $layers; done; done |
      eval-risk --held-out --count 64 -o risks.ndjson
    ;;
  probe)
    readme_model -o model.safetensors
    gen-task histogram | train --arch counting --mixing bos --softmax -o counting.safetensors
    python3 data/examples/ndjson_task.py | train --arch gpt2 -o mine.safetensors
    ;;
  representations) gen-task representation --dim 4 --features 4 --examples 11 | train --arch gpt2 -o model.safetensors ;;
  train)
    cp data/examples/ndjson_task.py my_task.py
    python3 my_task.py 1 | cat-records --count 64 --format ndjson -o validation.ndjson
    ;;
  pretrained | glue)
    bash data/recipes/glue/tiny.sh tiny
    mv tiny/glue glue_data
    tiny_llama
    awk 'NR == 1 { print; next } { for (i = 0; i < 39; ++i) print }' glue_data/MRPC/train.tsv >longer && mv longer glue_data/MRPC/train.tsv
    jq -nr '"review,mood", (range(1000) | "the cat \(.),\(["good", "bad"][. % 2])")' >reviews.csv
    python3 -c 'import torch; torch.save({"model_state_dict": {"weight": torch.ones(1)}}, "state.pt")'
    edit-model --import tiny/bert -o bert.safetensors
    gen-task glue --set rte --data glue_data --vocabulary bert.safetensors --count 96 |
      train --from bert.safetensors --epochs 2 -o tuned.safetensors
    ;;
esac
