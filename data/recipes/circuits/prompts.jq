# The study's prompts that no task draws.

# $count sequences of $size different ids, each written twice after the token $first. The second round is scored, but for its
# first token. The ids come from the Lehmer generator s <- 48271 s mod (2^31 - 1), and lie in 1000..9999 if the vocabulary has those.
def repeated_tokens($first; $vocab; $count; $size):
  (if $vocab >= 10000 then [1000, 9000] else [0, $vocab] end) as [$lowest, $span]
  | foreach range($count) as $_ ({s: 1};
      .ids = [] | until(.ids | length == $size; .s = .s * 48271 % 2147483647 | ($lowest + .s % $span) as $id
                                                | if .ids | index($id) then . else .ids += [$id] end);
      {tokens: ([$first] + .ids + .ids), targets: ([range($size + 1) | -1] + .ids[1:] + [-1])});

def name_pairs:
  [["Mary", "John"], ["Tom", "Anna"], ["Paul", "Sarah"], ["Kate", "David"],
   ["James", "Laura"], ["Alice", "Peter"], ["Mark", "Emma"], ["Lucy", "Jack"]];

# A CSV file. One of two names comes again as the subject, and the other is the answer. The corrupt sentence swaps their roles.
def indirect_objects:
  (["clean", "corrupt", "right", "wrong"],
   (("When A and B got to the station, S handed a ticket to", "After A and B left the office, S sent a letter to") as $sentence
    | name_pairs[] as [$a, $b]
    | def with_subject($name): $sentence | sub(" A "; " \($a) ") | sub(" B "; " \($b) ") | sub(" S "; " \($name) ");
      ([$b, $a], [$a, $b]) as [$subject, $other] | [with_subject($subject), with_subject($other), $other, $subject]))
  | @csv;

# Of a cycle of 10 that has come round to its sixth token: only that token's follower is asked.
def last_asked: {tokens, label: .targets[-1], vocab, classes};
# The same, where the earlier copy of that token is replaced by one that the prompt lacks. The follower stays where it is.
def without_the_copy: last_asked | .tokens[5] = ([range(.vocab)] - .tokens)[0];

# For a smoke run: byte pairs in which each name, with the space before it, is one token.
def tiny_merges: [name_pairs[][] | "Ġ" + . | range(1; length) as $i | "\(.[:$i]) \(.[$i:$i + 1])"] | unique | sort_by(length);
def tiny_ids:
  [range(33; 127), 266, 288 | [.] | implode] + (tiny_merges | map(sub(" "; ""))) + ["<|endoftext|>"]
  | with_entries({key: .value, value: .key});
