#!/usr/bin/env bash
# For tests of graphs.

# graph LINE...: writes the file g.
graph() {
    rows "$@" >g
}

# Several public tensors as one line.
values() {
    fpdecode | grep -v '^#\|^$' | paste -sd ' '
}

# spent LOG: each party's rounds and bytes, from the standard error of partyrun --stats.
spent() {
    awk '$3 == "total" { print $2 + 0, $5, $6, $7, $8 }' "$1" | sort
}

# priced script|graphrun GRAPHCHECK-ARGUMENT...: the same from --cost.
priced() {
    graphcheck --cost "${@:2}" | awk -v as="$1" '$1 == as { print $2, $3, $4, $5, $6 }'
}

# material FILE: the kinds and counts on its first material line.
material() {
    grep -m 1 -o 'material: .*' "$1" | cut -d ' ' -f 2- | tr ' ' '\n' | sort
}

# on_stock PARTIES 'TRIPLEGEN OPTIONS' COMMAND...: runs on fresh material for g, and fails if any is left.
on_stock() {
    local files options
    mapfile -t files < <(seq -f t.%g 0 $(($1 - 1)))
    read -ra options <<<"$2"
    triplegen --force --for g "${options[@]}" "${files[@]}" &&
        partyrun --local "$1" --stats --triples 't.{party}' "${@:3}" 2>stock.log &&
        graphcheck --cost "${options[@]}" g >stock.cost &&
        same "$(material stock.log)" "$(material stock.cost)" &&
        tensorinfo t.0 >stock.left &&
        same "$(tail -n +2 stock.left | grep -v ': 0 of [0-9]* unspent$')" ''
}

# trace PARTIES [PARTYRUN OPTION...] COMMAND...: writes g.
trace() {
    partyrun --local "$1" --clear --trace g "${@:2}" >rehearsed
}
