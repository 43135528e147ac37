"""Figures for sizing a server: latency under 1, 4 and 16 callers, memory, and the time to a first answer.

    python -m benchmarks.latency --export=served/bidaf/1 --data_file=dev-v1.1.json

Each setting gets a fresh process. The callers are threads that each send one question at a time to
one session, so a server's own cost for HTTP and batching is not in the figures.
"""

import itertools
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from absl import flags

from benchmarks import processes, workload
from models import cli

FLAGS = flags.FLAGS


def measure_here() -> None:
    pairs = [(each.question, each.context) for each in workload.sample(FLAGS.data_file, 1000)]
    np.random.default_rng(0).shuffle(pairs)
    start = time.perf_counter()
    cli.start_tensorflow()
    from benchmarks.served import open_export

    ask = open_export(FLAGS.export)
    ask(pairs[:1])
    figures: dict[str, object] = {"first_answer_s": time.perf_counter() - start}

    def milliseconds(pair: tuple[str, str]) -> float:
        start = time.perf_counter()
        ask([pair])
        return 1000 * (time.perf_counter() - start)

    for callers in (1, 4, 16):
        with ThreadPoolExecutor(callers) as pool:
            start = time.perf_counter()
            p50, p99 = np.percentile(list(pool.map(milliseconds, pairs)), [50, 99])
        figures[f"{callers} callers"] = {
            "p50_ms": p50,
            "p99_ms": p99,
            "per_s": len(pairs) / (time.perf_counter() - start),
        }
    processes.report(**figures, peak_mb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def main() -> None:
    if FLAGS.here:
        return measure_here()
    cores = str(os.cpu_count())
    for onednn, intra in itertools.product("10", (cores, "1")):
        arguments = f"--export={FLAGS.export}", f"--data_file={FLAGS.data_file}", "--here"
        figures = processes.measure(
            "benchmarks.latency", *arguments, TF_ENABLE_ONEDNN_OPTS=onednn, TF_NUM_INTRAOP_THREADS=intra
        )
        processes.report(onednn=int(onednn), intra_op=int(intra), **figures)


if __name__ == "__main__":
    flags.DEFINE_string("export", None, "A version folder.", required=True)
    flags.DEFINE_string("data_file", None, "A SQuAD file.", required=True)
    flags.DEFINE_boolean("here", False, "Measure once, in this process, with its own thread settings.")
    cli.run(main)
