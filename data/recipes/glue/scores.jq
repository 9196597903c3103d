# One score for each run, in per cent: GLUE's metric for the set, or the mean of its two.
def sets: ["cola", "mrpc", "sts-b", "rte"];
def metrics_of($set): {cola: ["matthews"], mrpc: ["f1", "accuracy"], "sts-b": ["pearson", "spearman"], rte: ["accuracy"]}[$set];

# "alpha+0.1,values+1" is of the family "alpha,values", and "plain" of "plain".
def family: gsub("[+-][0-9.]+"; "");

def runs:
  map(select(.kind == "risk" and .metric == metrics_of(.set)[]))
  | group_by([.set, .variant, .seed])
  | map((.[0] | {set, variant, seed, family: (.variant | family)}) + {value: (100 * (map(.value) | add) / length)});
