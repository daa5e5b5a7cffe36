# Prints the examples of a Markdown page, one a line.
#
# They are the lines of each code block of commands (in a block with prompts, those after "$ "), and each table
# cell that is just a tally command. A line that ends inside quotes, or with a backslash, goes on in the next.

function flush_block(    i, line) {
	for (i = 1; has_commands && i <= count; i++) {
		line = block[i]
		if (has_prompts && !sub(/^\$ /, "", line))
			continue
		while (i < count && (sub(/\\$/, "", line) || is_unclosed(line)))
			line = line " " block[++i]
		if (line !~ /^(\.\.\.|#|$)/)
			print line
	}
	count = has_commands = has_prompts = 0
}

function is_unclosed(line) {
	sub(/ # .*/, "", line)
	return gsub(/'/, "", line) % 2
}

/^```/ {
	flush_block()
	fenced = !fenced
	next
}

fenced || /^    / {
	sub(/^ +/, "")
	block[++count] = $0
	has_prompts += /^\$ /
	has_commands += /^(\$ )?(tally|perf|sudo|make|go|curl|kubectl|podman) [a-z-]/
	next
}

{ flush_block() }

/^\|/ {
	while (match($0, /\| `([^`]*\| )?tally [^`]*` \|/)) {
		cell = substr($0, RSTART + 3, RLENGTH - 6)
		$0 = substr($0, RSTART + RLENGTH - 1)
		gsub(/\\\|/, "|", cell)
		print cell
	}
}

END { flush_block() }
