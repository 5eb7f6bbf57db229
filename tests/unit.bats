#!/usr/bin/env bats
# Runs the C tests of the library.

load helpers

run_unit_tests() {
    for source in "$ROOT"/tests/unit/*.c; do
        "$BUILD/tests/unit/$(basename "$source" .c)"
    done
}

@test "the library's unit and property tests pass" {
    run_unit_tests
}

@test "they pass on the portable kernels too" {
    SHAREPIPE_CPU=portable run_unit_tests
}
