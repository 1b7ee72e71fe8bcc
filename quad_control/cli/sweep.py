"""`quad sweep`: fly every flight of a sweep file, and write the table and the page."""

import shlex
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quad_control.cli.common import add_json, need_ros, show, tell
from quad_control.cli.pages import add_export, paths_text, publish, table_text, writing
from quad_control.core.errors import InputError
from quad_control.core.files import MAX_YAML_BYTES, REPORT, read_text, unused

if TYPE_CHECKING:
    from quad_control.experiments.sweep.journal import Journal
    from quad_control.experiments.sweep.plan import Plan


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a YAML file, such as examples/sweep.yaml")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--cluster", metavar="ADDRESS", help="a dask scheduler, such as tcp://127.0.0.1:8786")
    where.add_argument(
        "--jobs", type=int, metavar="N", help="how many at once here; by default it uses every core"
    )
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder for the results; by default a new one in flights/"
    )
    folder.add_argument(
        "--resume", type=Path, metavar="DIR", help="finish the sweep in an earlier run's folder"
    )
    parser.add_argument("--check", action="store_true", help="check the file and count its flights; fly none")
    add_export(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    began = time.monotonic()
    from quad_control.experiments.sweep.executors import connected
    from quad_control.experiments.sweep.file import BATCH, read_sweep
    from quad_control.experiments.sweep.journal import Journal
    from quad_control.experiments.sweep.plan import Plan

    if arguments.jobs is not None and not 0 < arguments.jobs <= 1024:
        raise InputError(f"--jobs must be between 1 and 1024, not {arguments.jobs}")
    plan = Plan(read_sweep(arguments.file.expanduser()))
    sweep, total = plan.sweep, len(plan.entries)
    for note in plan.notes:
        tell(note)
    size = f"{total} flights: {', '.join(sweep.contestants)} over {', '.join(sweep.varied)}"
    if arguments.check:
        show(
            arguments,
            {"flights": total, "contestants": list(sweep.contestants), "varied": sweep.varied},
            size,
        )
        return 0
    if sweep.method.plant != BATCH and not arguments.cluster:
        need_ros()

    with ExitStack() as stack:
        client = stack.enter_context(connected(arguments.cluster)) if arguments.cluster is not None else None
        folder = (
            arguments.resume or arguments.out or Path("flights", f"sweep_{datetime.now():%Y-%m-%d_%H-%M-%S}")
        )
        opened = (Journal if arguments.resume else Journal.begin)(folder.expanduser(), plan.fingerprint())
        journal = stack.enter_context(closing(opened))
        resumed = len(journal.outcomes)
        tell(size + f"; {resumed} were flown before" * bool(resumed))
        result: dict[str, Any] = {"flights": total, "resumed": resumed, "folder": str(journal.folder)}
        if why := _fly(plan, journal, client, arguments.jobs):
            again = shlex.join(["quad", "sweep", str(arguments.file), "--resume", str(journal.folder)])
            text = f"{why}, with {len(journal.outcomes)} of {total} flights done. To go on: {again}"
            show(arguments, result | {"outcome": "stopped", "detail": text}, text)
            return 1
        found, text = _conclude(plan, journal, arguments)
    show(arguments, {"outcome": "completed", **result, **found, "wall_s": time.monotonic() - began}, text)
    return 0


def _fly(plan: "Plan", journal: "Journal", client: Any, cores: int | None) -> str:
    """Why it stopped early, if it did."""
    from quad_control.experiments.sweep.executors import Stopped, on_cluster, on_cores
    from quad_control.report.progress import ProgressBar

    total = len(plan.entries)
    jobs = plan.jobs([n for n in range(total) if n not in journal.outcomes], journal.folder / "flights")
    try:
        with (
            closing(ProgressBar()) as bar,
            closing(on_cluster(jobs, client, tell) if client else on_cores(jobs, cores)) as done,
        ):
            for job, outcomes in done:
                journal.add(job.numbers, outcomes)
                count = len(journal.outcomes)
                bar.show(f"{10 * (10 * count // total)}% flown", count / total, f"{count}/{total}")
    except KeyboardInterrupt:
        return "interrupted"
    except (Stopped, OSError) as error:
        return str(error)
    return ""


def _conclude(plan: "Plan", journal: "Journal", arguments: Namespace) -> tuple[dict[str, Any], str]:
    from quad_control.experiments.sweep.journal import TABLE
    from quad_control.experiments.sweep.summary import Summary
    from quad_control.report.figures import Text
    from quad_control.report.sheets import write_csv

    summary, file, table = Summary(plan, journal.outcomes), plan.sweep.path, unused(journal.folder / TABLE)
    with writing(table):
        write_csv(table, *summary.flights())
    sections = [
        *summary.sections(),
        Text("Run it again", shlex.join(["quad", "sweep", str(file.absolute())]), code=True),
        Text(file.name, read_text(file, MAX_YAML_BYTES), code=True),
    ]
    files = {"csv": str(table)} | publish(
        f"Sweep: {file.stem}", sections, journal.folder / REPORT, arguments.export
    )
    text = "\n".join([table_text(summary.table()), paths_text(files)])
    return files | {"contestants": summary.contestants()}, text
