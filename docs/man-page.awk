# Turns a page of the manual into Markdown that reads well as a man page, for lowdown. Tables become
# lists of terms, since their cells are too long for columns on a terminal.

# "[text](page.md#part)" becomes "text (page.md)", and a link within the page just its text.
function without_links(line,    done, link, text, page) {
	done = ""
	while (match(line, /\[[^][]*\]\([^()]*\)/)) {
		done = done substr(line, 1, RSTART - 1)
		link = substr(line, RSTART, RLENGTH)
		line = substr(line, RSTART + RLENGTH)
		text = substr(link, 2, index(link, "](") - 2)
		page = substr(link, index(link, "](") + 2)
		sub(/(#.*)?\)$/, "", page)
		done = done text (page == "" || page == text ? "" : " (" page ")")
	}
	return done line
}

function split_row(line, cells,    n, i) {
	gsub(/\\\|/, "\001", line)
	n = split(substr(line, 2), cells, "|") - 1
	for (i = 1; i <= n; i++) {
		gsub(/^ +| +$/, "", cells[i])
		gsub(/\001/, "|", cells[i])
	}
	return n
}

# The last cell is the meaning. Those between it and the term follow, each with its column's title.
function put_row(line,    cells, n, i, meaning) {
	n = split_row(line, cells)
	meaning = cells[n]
	for (i = 2; i < n; i++)
		if (cells[i] != "")
			meaning = meaning (meaning == "" ? "" : " ") titles[i] ": " cells[i] "."
	printf "%s\n: %s\n\n", cells[1], meaning
}

NR == 1 {
	printf "# NAME\n\n%s - %s\n", name, summary
	next
}
/^```/ { is_fenced = !is_fenced }
# A page that opens with a command line has a synopsis.
NR == 3 { print(/^    / ? "# SYNOPSIS\n" : "# DESCRIPTION\n"); is_synopsis = /^    / }
is_synopsis && /^$/ { print "\n# DESCRIPTION"; is_synopsis = 0 }
is_fenced || /^    / { print; next }

{ $0 = without_links($0) }
/^\|/ {
	if (++n_rows == 1)
		split_row($0, titles)
	else if (n_rows > 2)
		put_row($0)
	next
}
{ n_rows = 0 }
/^##/ { gsub(/`/, "") }
/^## / { $0 = toupper($0) }
/^##/ { $0 = substr($0, 2) }
{ print }

END {
	print "\n# SEE ALSO\n\n**profctl**(1), **profd.yaml**(5), **profd**(8)\n"
	print "The pages whose names end in .md are in share/doc/profd under the prefix, such as /usr."
}
