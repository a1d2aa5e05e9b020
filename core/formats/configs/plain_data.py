"""What the parsers of JSON, YAML and printed values agree on."""

import re

DEEPEST_NESTING = 100
TOO_DEEP = f"it is nested more than {DEEPEST_NESTING} levels deep"
EXPONENT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,3}$")
