# Turns a page of the manual into a script for bash. It runs the page's `sh` blocks in order, and fails unless
# each line of a `text` block is a line that the `sh` block before it printed.
BEGIN { print "set -euo pipefail; printed=$(mktemp)" }

/^```/ {
  if (kind == "sh") print "} > \"$printed\"; cat \"$printed\""
  kind = kind ? "" : substr($0, 4)
  if (kind == "sh") print "{"
  next
}

kind == "sh"

kind == "text" {
  print "IFS= read -r line << 'LINE'\n" $0 "\nLINE"
  print "grep -qxF -- \"$line\" \"$printed\" || { echo \"this line was not printed: $line\"; exit 1; }"
}
