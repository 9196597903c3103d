# The rows of each figure. Those that differ only in `seed` are averaged.
include "measures";

def point($method; fields): {kind: "risk", method: $method, seed, value, se} + fields;
def variant_name: .variant | gsub("[+]"; " + ") | sub("-(?<form>.*)"; " (\(.form))");
def curves(test): relative[] | select(.variant == "plain" or test) | point(variant_name; {step, panel: "\(.family), \(.map) map"});

def layer_single: $layer_rows | curves(is_combined | not);
def layer_combined: $layer_rows | curves(is_combined or (.variant | IN("regularised", "values")));
def gpt2_single: $gpt2_rows | curves(is_combined | not);
def gpt2_combined: $gpt2_rows | curves(is_combined or (.variant | IN("regularised", "values")));

def steps: $duals_rows[] | select(.quantity == "distance_by_step")
  | point(if .model.features then "1200 random features" else "exact kernel" end;
          {seed: 0, done: (.steps / .task.examples), panel: (.task.name | sub("-"; " "))});
def features: $features_rows[] | select(.quantity == "median_error") | point("gain \(.gain)"; {features});
def bounds: $bounds_rows[] | select(.examples and (.quantity | IN("gap", "gap_bound", "excess", "published_rate")))
  | point({gap: "measured gap", gap_bound: "explicit bound on it", excess: "excess loss",
     published_rate: "published O(), constant 1"}[.quantity];
          {examples, negatives});
def ranks: $ranks_rows[] | select(.quantity == "effective_rank") | point("\(.map) map"; {alpha});
def alphas: $ranks_rows | final[] | point("\(.map) map"; {alpha});
