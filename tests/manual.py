"""The manual's code blocks. `title=FILE` marks a file to save, and `needs=` what a block needs."""

import re
import shlex

BLOCK = re.compile(r"^```(\w+)(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    for language, options, text in BLOCK.findall(page.read_text("utf-8")):
        yield language, dict(option.split("=") for option in options.split()), text


def commands(text):
    return [words for line in text.splitlines() if (words := shlex.split(line, comments=True))]
