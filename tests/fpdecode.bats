#!/usr/bin/env bats

load helpers
load python

@test "a table lines up points, labels and wide characters" {
    rows 'city,x,count' '東京,-1.25,7' 'Rome,10,12' | fpencode --category city=東京,Rome -o table
    same "$(fpdecode --format table table)" "$(rows 'city      x  count' '東京  -1.25      7' 'Rome  10        12')"
}

@test "a failure leaves no output file, and a full disk is an error" {
    seq 300000 | fpencode --int -o whole
    head -c -1 whole >short
    refuses 65 'cut short' fpdecode -o out short
    [ ! -e out ]
    refuses 74 'cannot write' fpdecode -o /dev/full whole
}

@test "text is refused, naming fpencode" {
    refuses 65 fpencode fpdecode <(echo 1,2)
}

@test "each number is the shortest and nearest decimal that encodes to it" {
    python_check numbers printing
}

@test "every rank prints as CSV and nests as JSON" {
    python_check numbers layouts
}

@test ".npy output has the right type, and never rounds an integer" {
    python_check numbers npy_output
}

@test "several tensors are told apart, or picked by name" {
    python_check numbers several_tensors
}

@test "a value outside its range or its ring's limit is an error" {
    python_check numbers out_of_range
}

@test "names and labels stay text in every format" {
    python_check numbers awkward_text
}
