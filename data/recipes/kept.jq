# One study's kept rows, for the report. The arguments are the figures that $folder has.
sort_by(.size) | map(select(.verdict != "not run") | [.claim, .quantity]) as $run
| .[] | select(.verdict != "not run" or ([.claim, .quantity] | IN($run[]) | not))
| .figure |= (. // "" | split(",") | map("\($folder)/\(.)" | select(IN($ARGS.positional[]))) | join(","))
