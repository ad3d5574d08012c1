# Joins the benchmarks' results into one Markdown table.
#
# Each file is AREA.tsv: a header, then rows of a case, a contestant and a value for each measure.
# A ratio is taken against the first of our contestants in the same case.

BEGIN {
    FS = "\t"
    columns = 6
    add_row("area" FS "case" FS "measure" FS "contestant" FS "value" FS "x ours")
}

FNR == 1 {
    area = FILENAME
    gsub(/.*\/|\.tsv$/, "", area)
    split($0, measure)
    next
}

{
    for (field = 3; field <= NF; field++) {
        if ($field == "") continue
        group = area FS $1 FS measure[field]
        if (!(group in entrants)) groups[++group_count] = group
        contestant[group, ++entrants[group]] = $2
        value[group, entrants[group]] = $field
        if (!(group in ours) && $2 ~ /^(metart|metagen|ustream|runclass)/) ours[group] = $field + 0
    }
}

END {
    for (g = 1; g <= group_count; g++) {
        group = groups[g]
        for (e = 1; e <= entrants[group]; e++) {
            comparable = ours[group] > 0 && value[group, e] ~ /^[0-9]/
            ratio = comparable ? sprintf("%.2f", value[group, e] / ours[group]) : ""
            add_row(group FS contestant[group, e] FS value[group, e] FS ratio)
        }
    }
    for (row = 1; row <= rows; row++) {
        for (c = 1; c <= columns; c++) printf("| %" (c <= 4 ? "-" : "") width[c] "s ", cell[row, c])
        print "|"
        if (row == 1) print_rule()
    }
}

function add_row(text,    parts, c) {
    rows++
    split(text, parts)
    for (c = 1; c <= columns; c++) {
        cell[rows, c] = parts[c]
        if (length(parts[c]) > width[c]) width[c] = length(parts[c])
    }
}

function print_rule(    c, dashes) {
    for (c = 1; c <= columns; c++) {
        dashes = sprintf("%" (width[c] + 1) "s", "")
        gsub(/ /, "-", dashes)
        printf("|%s%s", dashes, c <= 4 ? "-" : ":")
    }
    print "|"
}
