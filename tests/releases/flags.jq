# From a tool's --help, as one string: a row for each default and each choice of every flag, and for
# each task, preset, claim or baseline with its settings. `owner` is the task or preset that has the flag.

def entries: gsub("\n {20,}"; " ") | split("\nExample:")[0] | split("\n")[] | select(test("^  +[^ ]") and (test("^  std") | not));

def choices: capture("^ +(-o, )?--[a-z0-9-]+ (?<list>[a-z0-9-]+([|][a-z0-9-]+)+)").list | split("|")[];

# "gpt2, linear: 64; counting: 32" has a default for each of three presets, and "64" one for all.
def by_preset($presets):
  if test("^[a-z0-9, ]+: ") then split("; ")[] | split(": ") | {owner: (.[0] | split(", ")[]), default: .[1]}
  else {owner: $presets[], default: .} end;

def flag_rows($owner; $presets):
  if test("^    as above:") then scan("(--[a-z0-9-]+) \\[([^]]*)\\]") | {flag: .[0], $owner, default: .[1]}
  else capture("(?<flag>--[a-z0-9-]+)") + (
    {choice: choices},
    (capture("\\[(?<default>[^][]*)\\]$").default
     | if $presets != [] then by_preset($presets) else {$owner, default: .} end))
  end;

foreach entries as $entry ({presets: []};
  .is_variant = ($entry | test("^  [a-z]"))
  | if .is_variant then .owner = ($entry | capture("(?<name>[a-z0-9-]+)").name) | .presets += [.owner] else . end;
  . as $state | $entry | {$tool} +
    if $state.is_variant then {variant: $state.owner}
      + ({}, (capture("^ +[a-z0-9-]+:(?<list>[^ ]+)").list | {setting: scan("([a-z-]+)=")[0]}))
    elif test("^    ") then flag_rows($state.owner; [])
    else flag_rows(null; if $tool == "train" then $state.presets else [] end) end)
