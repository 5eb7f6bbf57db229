#!/usr/bin/env bash
# For tests that must hold with two parties, with three, and in the replicated scheme.

CONFIGURATIONS=('--local 2' '--local 3' '--local 3 --scheme replicated')

# In a script, `own 'ROW ROW...' [FPENCODE OPTION...]` is a secret of the last party, and `show` reveals one.
prelude() {
    cat <<'END'
public() { tr ' ' '\n' <<<"$1" | fpencode "${@:2}" 2>/dev/null; }
own() { share --from $((SHAREPIPE_PARTIES - 1)) --tag "$*" < <(public "$@"); }
show() { reveal | fpdecode | paste -sd ' '; }
cd "$TMPDIR"
END
}

# everywhere CHECK... < SCRIPT: runs the script in each configuration, and then CHECK... OUTPUT.
everywhere() {
    local configuration found
    { prelude && cat; } >script.bash
    for configuration in "${CONFIGURATIONS[@]}"; do
        # shellcheck disable=SC2086 # several options
        found=$(partyrun $configuration bash -eo pipefail script.bash </dev/null | paste -sd ' ') || return
        "$@" "$found" || { echo "with $configuration" >&2 && return 1; }
    done
}

# gives EXPECTED ACTUAL
gives() {
    same "$2" "$1"
}

# near TOLERANCE EXPECTED ACTUAL: lists of numbers.
near() {
    tensorcmp --tolerance "$1" <(tr ' ,' '\n' <<<"$2" | fpencode --ring 128) <(tr ' ,' '\n' <<<"$3" | fpencode --ring 128)
}
