# Joins the install fragments into one script, expanding three shorthands.
#
#   --@ each A,B a1,b1 a2,b2    repeats the lines up to the matching "--@ end",
#   --@ end                     with @A@ and @B@ replaced. Loops nest.
#                               "each key" and "each width" are predefined.
#   --: A sentence.             becomes the COMMENT ON of the function or
#                               aggregate created next.
#   @PURE@, @PURE_ON_NULL@      the attributes that most functions share.

BEGIN {
	lists["key"] = "KEY bigint text uuid bytea"
	lists["width"] = "RB,TYPE,MEMBER rb,roaringbitmap,integer rb64,roaringbitmap64,bigint"
	print "\\echo Use \"CREATE EXTENSION bitkit\" to load this file. \\quit"
}

{ source[++count] = $0 }

END { expand(1, count, "") }

function expand(first, last, bindings,    at, end, header, items, n, i, names, values, j, inner) {
	for (at = first; at <= last; at++) {
		if (source[at] !~ /^--@ each /) {
			emit(substitute(source[at], bindings))
			continue
		}
		end = loop_end(at)
		header = substitute(substr(source[at], 10), bindings)
		n = split((header in lists) ? lists[header] : header, items, " ")
		split(items[1], names, ",")
		for (i = 2; i <= n; i++) {
			inner = bindings
			for (j = split(items[i], values, ","); j > 0; j--)
				inner = inner "," names[j] "," values[j]
			expand(at + 1, end - 1, inner)
		}
		at = end
	}
}

function loop_end(at,    depth) {
	for (; at <= count; at++) {
		depth += (source[at] ~ /^--@ each /) - (source[at] == "--@ end")
		if (depth == 0)
			return at
	}
	print "a loop has no \"--@ end\"" > "/dev/stderr"
	exit 1
}

function substitute(line, bindings,    pairs, i, mark, at) {
	for (i = split(bindings, pairs, ","); i > 1; i -= 2) {
		mark = "@" pairs[i - 1] "@"
		# Not gsub: values hold "&", which it would read as the match.
		while ((at = index(line, mark)) > 0)
			line = substr(line, 1, at - 1) pairs[i] substr(line, at + length(mark))
	}
	gsub(/@PURE@/, "LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE", line)
	gsub(/@PURE_ON_NULL@/, "LANGUAGE c IMMUTABLE PARALLEL SAFE", line)
	return line
}

function emit(line) {
	if (line ~ /^--: /) {
		sentence = sentence (sentence == "" ? "" : " ") substr(line, 5)
		return
	}
	print line
	if (sentence == "")
		return
	statement = statement " " line
	if (line ~ /;$/) {
		match(statement, /(FUNCTION|AGGREGATE) [^)]*\)/)
		statement = substr(statement, RSTART, RLENGTH)
		gsub(/ DEFAULT [^,)]*/, "", statement)
		gsub(/'/, "''", sentence)
		print "COMMENT ON " statement " IS '" sentence "';"
		sentence = statement = ""
	}
}
