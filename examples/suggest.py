"""Passes friendships to hoprank, and reads its suggestions."""

import csv
import io
import json
import subprocess

links = io.StringIO()
csv.writer(links).writerows([("user", "friend"), ("Ada L.", "Bo"), ("Bo", "Cy, Jr.")])

command = ["hoprank", "recommend", "-", "--explain", "1", "--output-format", "jsonl", "--quiet"]
run = subprocess.run(command, input=links.getvalue(), stdout=subprocess.PIPE, encoding="utf-8", check=True)
for row in map(json.loads, run.stdout.splitlines()):
    print(f"{row['user']} may know {row['candidate']} through {row['via'][0]}")
