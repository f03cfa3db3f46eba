# Joins the install fragments into one script, expanding these shorthands.
#
#   --@ each A,B a1,b1 a2,b2    repeats the lines up to the matching "--@ end",
#   --@ end                     with @A@ and @B@ replaced. Loops nest.
#                               "each key" and "each width" are predefined.
#   --: A sentence.             becomes the COMMENT ON of the function or
#                               aggregate created next.
#   @PURE@, @PURE_ON_NULL@      the attributes that most functions share.
#   @IN_PLACE@                  lets PL/pgSQL change the function's argument in place.
#   --@ include FILE            stands for that fragment of sql/objects/.
#   --@ take FILE TEXT          stands for its paragraphs that contain TEXT, inside their loops.
#   --@ replace FILE TEXT       the same, with CREATE OR REPLACE.

BEGIN {
	objects = ARGV[1]
	sub(/sql\/(objects|updates)\/.*/, "sql/objects", objects)
	lists["key"] = "KEY bigint text uuid bytea"
	lists["width"] = "RB,TYPE,MEMBER rb,roaringbitmap,integer rb64,roaringbitmap64,bigint"
	print "\\echo Use \"CREATE EXTENSION bitkit\" to load this file. \\quit"
}

$1 == "--@" && ($2 == "include" || $2 == "take" || $2 == "replace") {
	first = count + 1
	take(objects "/" $3, $2 != "include" ? substr($0, index($0, $3) + length($3) + 1) : "")
	for (; $2 == "replace" && first <= count; first++)
		sub(/^CREATE /, "CREATE OR REPLACE ", source[first])
	next
}

{ source[++count] = $0 }

END { expand(1, count, "") }

# An update script thus repeats no definition. A paragraph ends at an empty line, or at the edge of a loop.
function take(file, wanted,    line, lines, n, has_more, is_edge, found, i) {
	do {
		has_more = (getline line < file) > 0
		is_edge = !has_more || line == "" || line ~ /^--@ /
		if (!is_edge) {
			lines[++n] = line
			continue
		}
		for (i = 1; i <= n && wanted != "" && index(lines[i], wanted) == 0; i++)
			;
		found += i <= n
		for (i = i <= n ? 1 : n + 1; i <= n; i++)
			source[++count] = lines[i]
		n = 0
		if (has_more && line != "")
			source[++count] = line
	} while (has_more)
	close(file)
	if (!found) {
		print file " has no \"" wanted "\"" > "/dev/stderr"
		exit 1
	}
}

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
	gsub(/@IN_PLACE@/, "SUPPORT bitkit_in_place_support", line)
	print line
	if (sentence == "")
		return
	statement = statement " " line
	if (line ~ /;$/) {
		match(statement, /(FUNCTION|PROCEDURE|AGGREGATE) [^)]*\)/)
		statement = substr(statement, RSTART, RLENGTH)
		gsub(/ DEFAULT [^,)]*/, "", statement)
		gsub(/'/, "''", sentence)
		print "COMMENT ON " statement " IS '" sentence "';"
		sentence = statement = ""
	}
}
