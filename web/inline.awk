# Copies a page, with the contents of each style sheet and script in place of the tag that names it.

function inline(tag, file,    line, status) {
	print "<" tag ">"
	while ((status = (getline line <("web/" file))) > 0)
		print line
	if (status < 0)
		exit 1
	print "</" tag ">"
}

BEGIN { FS = "\"" }
/^<link rel="stylesheet" href=/ { inline("style", $4); next }
/^<script src=/ { inline("script", $2); next }
{ print }
