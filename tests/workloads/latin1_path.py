"""Runs code from a file whose path is not UTF-8. It runs until killed."""

import os

SOURCE = "def in_latin1():\n    while True:\n        pass\nin_latin1()\n"
exec(compile(SOURCE, os.fsdecode(b"/srv/caf\xe9 \xc3\xa9/menu.py"), "exec"))
