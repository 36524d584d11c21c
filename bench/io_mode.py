"""What the io mode adds to a call, and to the start of a process."""

from statistics import median

from commands import profiled, program, verdict

REPEATS = 9
TARGETS = {"pwrite": 1, "pread": 1, "fputc": 0.2, "fwrite": 0.2, "fprintf": 0.2, "stat": 1,
           "open": 1}


def io() -> None:
    runs = [profiled([program("io"), "45"], "io").figures for _ in range(REPEATS)]
    print("The io mode, in ns per call")
    for name, target in TARGETS.items():
        bare = median(run[name][0] for run in runs)
        baseline, ours = (median(run[name][way] - run[name][0] for run in runs) for way in (1, 2))
        print(f"  {name}: bare {bare:.1f}, baseline {baseline:.1f}, ours {ours:.1f}; / baseline:",
              verdict(ours / baseline, target))
    script = f'exec starts 2000 {program("true")} "" "${{LD_PRELOAD%:*}}" "$LD_PRELOAD"'
    bare, front, both = profiled(["sh", "-c", script], "io").figures["starts"]
    print(f"  `true` starts in {bare / 1e3:.0f} us, in {front / 1e3:.0f} us in other modes, "
          f"and in {both / 1e3:.0f} us in this one")
