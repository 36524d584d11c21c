"""traced_bytes.py FOLDER TRACE...: prints what `strace -y` saw read from and written to each file
in the folder, as JSON."""

import json
import re
import sys
from collections import defaultdict
from typing import DefaultDict, List

READ, WRITE = range(2)
FLOWS = {"read": [READ], "write": [WRITE], "copy_file_range": [READ, WRITE],
         "sendfile": [WRITE, READ]}

totals: DefaultDict[str, List[int]] = defaultdict(lambda: [0, 0])
for trace in sys.argv[2:]:
    with open(trace, encoding="utf-8") as lines:
        for line in lines:
            call = re.fullmatch(r"p?(read|write|copy_file_range|sendfile)\w*\((.*) = (\d+)\n", line)
            if not call or call[3] == "0":
                continue
            for flow, path in zip(FLOWS[call[1]], re.findall(r"\d+<([^>]*)>", call[2])):
                if path.startswith(sys.argv[1] + "/"):
                    totals[path][flow] += int(call[3])
print(json.dumps(totals, sort_keys=True, separators=(",", ":")))
