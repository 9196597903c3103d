include "scores";

def scores: $tuned_rows | runs[]
  | {kind: "risk", method: "model", metric: "score", panel: (.set | ascii_upcase | sub("COLA"; "CoLA")), variant, value};
