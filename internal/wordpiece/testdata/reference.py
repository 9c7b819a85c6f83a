"""Prints the ids that Hugging Face's tokenizers library gives, before version 1.

The argument is a tokenizer.json. Each line of input is a JSON string, and each
line of output has its ids, with the special tokens and with no truncation.
"""

import json
import sys

from tokenizers import Tokenizer

with open(sys.argv[1], encoding="utf-8") as file:
    settings = json.load(file) | {"padding": None, "truncation": None}
tokenizer = Tokenizer.from_str(json.dumps(settings))
for line in sys.stdin.buffer:
    print(json.dumps(list(tokenizer.encode(json.loads(line)).ids)))
