"""Rendering a report's sections, on several processors if there are enough to repay it."""

import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from chamber.analysis.report.page import Drawn, render
from chamber.analysis.report.parts import Job, Section

JOBS_A_WORKER = 4
"""Starting a process costs about as much as two jobs."""
MOST_WORKERS = 8


def render_all(sections: Sequence[Section], form: str) -> list[list[str | Drawn]]:
    jobs = {n: s.blocks for n, s in enumerate(sections) if isinstance(s.blocks, Job)}
    workers = min(len(jobs) // JOBS_A_WORKER, os.cpu_count() or 1, MOST_WORKERS)
    if workers < 2:
        return [render(section.blocks, form) for section in sections]
    # Ctrl-C reaches every process, and only this one should answer it.
    deaf = signal.SIGINT, signal.SIG_IGN
    pool = ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, deaf)
    try:
        sent = {n: pool.submit(render, job, form) for n, job in jobs.items()}
        own = {n: render(s.blocks, form) for n, s in enumerate(sections) if n not in jobs}
        return [own[n] if n in own else sent[n].result() for n in range(len(sections))]
    finally:
        pool.shutdown(cancel_futures=True)
