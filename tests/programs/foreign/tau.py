"""tau.py FOLDER 24|32 little|big [merged]: writes a short run of four ranks as TAU would."""

import os
import struct
import sys
from typing import Dict, List, NamedTuple, Tuple

START_US = 1_700_000_000_000_000
ALL_ONES = 2**64 - 1

# By name: the group, the tag and the kind.
OWN = {
    "int main(int, char **) C [{ring.c} {5,1}-{40,1}]": ("TAU_DEFAULT", 0, "EntryExit"),
    'say "hi" ': ("TAU_USER | TAU_IO", 0, "EntryExit"),
    "MPI_Send()  ": ("MPI", 0, "EntryExit"),
    "MPI_Recv() C": ("MPI", 0, "EntryExit"),
    "Heap Memory Used (KB)": ("TAUEVENT", 0, "TriggerValue"),
}
MAIN, SAY, SEND, RECV, HEAP = OWN
TRACER = {
    "EV_INIT": (60000, "TRACER", 0, "none"),
    "FLUSH_CLOSE": (60003, "TRACER", 0, "none"),
    "WALL_CLOCK": (60005, "TRACER", 0, "none"),
    "MESSAGE_SEND": (60007, "TAU_MESSAGE", -7, "par"),
    "MESSAGE_RECV": (60008, "TAU_MESSAGE", -8, "par"),
}
DEFINITIONS = {**OWN, **{name: rest[1:] for name, rest in TRACER.items()}}

Step = Tuple[int, str, int]  # microseconds, event, parameter


class Record(NamedTuple):
    us: int
    node: int
    thread: int
    name: str
    parameter: int


def message(peer: int, tag: int, size: int) -> int:
    return int.from_bytes(bytes([size & 255, size >> 8 & 255, tag & 255, peer & 255,
                                 size >> 16 & 255, size >> 24 & 3, tag >> 8, peer >> 8]), "little")


def send(us: int, parameter: int) -> List[Step]:
    return [(us, SEND, 1), (us, "MESSAGE_SEND", parameter), (us + 10, SEND, ALL_ONES)]


def receive(us: int, parameter: int) -> List[Step]:
    return [(us - 10, RECV, 1), (us, "MESSAGE_RECV", parameter), (us, RECV, ALL_ONES)]


# Rank 1 takes its two messages in the other order; their tags differ only in the high byte.
STORY = {
    (0, 0): [(50, HEAP, 2048), *send(100, message(1, 0x105, 50_000_000)),
             *send(120, message(1, 0x205, 4)), *send(300, ALL_ONES)],
    (1, 0): [*receive(150, message(0, 0x205, 4)), *receive(170, message(0, 0x105, 50_000_000))],
    (1, 1): [(40, SAY, 1), (60, SAY, ALL_ONES)],
    (3, 0): [*send(200, message(300, 0, 70_000)), *receive(320, ALL_ONES)],
    (300, 0): receive(230, message(3, 0, 70_000)),
}


def records_of(node: int, thread: int) -> List[Record]:
    steps = [(0, "EV_INIT", 3), (0, "WALL_CLOCK", START_US // 10**6), (0, MAIN, 1),
             *STORY[node, thread], (1000, MAIN, ALL_ONES), (1000, "FLUSH_CLOSE", 0),
             (1000, "WALL_CLOCK", START_US // 10**6)]
    return [Record(us, node, thread, name, parameter) for us, name, parameter in steps]


def write_records(path: str, records: List[Record], ids: Dict[str, int]) -> None:
    layout = ("<" if sys.argv[3] == "little" else ">") + (
        "iHHQQ" if sys.argv[2] == "24" else "qHH4xQQ")
    with open(path, "wb") as file:
        for us, node, thread, name, parameter in records:
            file.write(struct.pack(layout, ids[name], node, thread, parameter, START_US + us))


def write_events(path: str, ids: Dict[str, int]) -> None:
    with open(path, "w", encoding="utf-8") as file:
        print(len(ids), "dynamic_trace_events", file=file)
        print('# FunctionId Group Tag "Name Type" Parameters', file=file)
        for name, (group, tag, kind) in DEFINITIONS.items():
            print(ids[name], group, tag, f'"{name}"', kind, file=file)


def main() -> None:
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    if sys.argv[4:] == ["merged"]:
        # Merging numbers all events anew, the tracer's too.
        ids = {name: place + 1 for place, name in enumerate(DEFINITIONS)}
        write_events("tau.edf", ids)
        records = [record for thread in STORY for record in records_of(*thread)]
        write_records("tau.trc", sorted(records, key=lambda record: record.us), ids)
        return
    for node, thread in STORY:
        ids = {name: (place + node) % len(OWN) + 1 for place, name in enumerate(OWN)}
        ids.update({name: rest[0] for name, rest in TRACER.items()})
        write_events(f"events.{node}.edf", ids)
        write_records(f"tautrace.{node}.0.{thread}.trc", records_of(node, thread), ids)


if __name__ == "__main__":
    main()
