"""Holds a file to the Trace Event Format, and to what Perfetto asks of it beyond that.

Prints a line for each track, slice, arrow and counter value, with tabs between its cells:

    track    PROCESS  THREAD
    slice    PROCESS  THREAD  NAME  CATEGORY  START_US  END_US  ARGUMENTS
    flow     FROM_PROCESS  TO_PROCESS  FROM_SLICE  TO_SLICE  START_US  END_US  BYTES
    counter  PROCESS  NAME  TIME_US  VALUE
"""
import json
import sys
from collections import defaultdict
from typing import Any, NoReturn

Event = dict[str, Any]


def require(holds: bool, what: str, event: object) -> None:
    if not holds:
        sys.exit(f"{what}: {event}")


def refuse_constant(name: str) -> NoReturn:
    sys.exit(f"{name} is not JSON")


def show(*cells: object) -> None:
    print(*(str(cell).translate({9: "\\t", 10: "\\n"}) for cell in cells), sep="\t")


class Judge:
    def __init__(self) -> None:
        self.processes: dict[int, str] = {}
        self.threads: dict[int, str] = defaultdict(str)
        self.owners: dict[int, int] = {}
        self.stacks: dict[int, list[Event]] = defaultdict(list)
        self.flows: dict[tuple[str, str, int], tuple[Event, str]] = {}
        self.flow_ids: set[int] = set()
        self.now = 0.0

    def metadata(self, event: Event) -> None:
        if event["name"] == "process_name":
            require(event["pid"] not in self.processes, "a second name", event)
            self.processes[event["pid"]] = event["args"]["name"]
        elif event["name"] == "thread_name":
            self.threads[event["tid"]] = event["args"]["name"]
            show("track", self.processes[event["pid"]], event["args"]["name"])
        else:
            require(event["name"] in ("process_sort_index", "thread_sort_index"), "unknown", event)
            require(isinstance(event["args"]["sort_index"], int), "no index", event)

    def begin(self, event: Event) -> None:
        require(isinstance(event["name"], str), "no name", event)
        self.stacks[event["tid"]].append(event)

    def end(self, event: Event) -> None:
        require(bool(self.stacks[event["tid"]]), "an end without a beginning", event)
        first = self.stacks[event["tid"]].pop()
        show("slice", self.processes[event["pid"]], self.threads[event["tid"]], first["name"],
             first["cat"], first["ts"], event["ts"],
             json.dumps(first.get("args", {}) | event.get("args", {})))

    def flow(self, event: Event) -> None:
        require(bool(self.stacks[event["tid"]]), "an arrow outside any slice", event)
        within = self.stacks[event["tid"]][-1]["name"]
        key = event["cat"], event["name"], event["id"]
        if event["ph"] == "s":
            require(event["id"] not in self.flow_ids, "an id is used again", event)
            self.flow_ids.add(event["id"])
            self.flows[key] = event, within
            return
        require(event.get("bp") == "e", "tied to the next slice", event)
        require(key in self.flows, "an arrow that has not started", event)
        start, start_within = self.flows.pop(key)
        show("flow", self.processes[start["pid"]], self.processes[event["pid"]], start_within,
             within, start["ts"], event["ts"], start["args"]["bytes"])

    def counter(self, event: Event) -> None:
        for value in event["args"].values():
            require(isinstance(value, (int, float)), "no number", event)
            show("counter", self.processes[event["pid"]], event["name"], event["ts"], value)

    def take(self, event: Event) -> None:
        phases = {"M": self.metadata, "B": self.begin, "E": self.end, "s": self.flow,
                  "f": self.flow, "C": self.counter}
        require(event["ph"] in phases, "an unknown phase", event)
        require(0 < event["pid"] < 2**31 and 0 < event["tid"] < 2**31, "a bad id", event)
        require(self.owners.setdefault(event["tid"], event["pid"]) == event["pid"],
                "a thread of two processes", event)
        if event["ph"] != "M":
            require(event["pid"] in self.processes, "a process without a name", event)
            require(event["ts"] >= self.now, "time goes backwards", event)
            self.now = event["ts"]
        phases[event["ph"]](event)


def main() -> None:
    judge = Judge()
    with open(sys.argv[1], encoding="utf-8") as file:
        trace = json.load(file, parse_constant=refuse_constant)
    for event in trace["traceEvents"]:
        judge.take(event)
    require(not any(judge.stacks.values()), "slices never end", judge.stacks)
    require(not judge.flows, "arrows never end", judge.flows)


if __name__ == "__main__":
    main()
