"""python_work.py SECONDS: ordinary interpreter work, for that much CPU time."""
import json
import re
import sys
import time


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def round_of_work():
    rows = [{"id": i, "name": f"row {i}", "tags": [str(i % 7)] * 3} for i in range(300)]
    text = json.dumps(rows)
    sorted(json.loads(text), key=lambda row: row["name"])
    re.findall(r"row \d+", text)
    fib(17)


while time.process_time() < float(sys.argv[1]):
    round_of_work()
