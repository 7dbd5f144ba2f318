"""`routeq evacuate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import routeq
from routeq.cli import describe, options, output, study
from routeq.errors import InputError
from routeq.render import units

if TYPE_CHECKING:
    from routeq.evacuation.result import Result

MOST_ROWS = 8


def evacuate(
    file: Annotated[
        Path, Argument(metavar="SCENARIO", help="A TOML file: the map, people, exits and hazards.")
    ],
    out: Annotated[
        Path | None,
        Option(
            "--out",
            metavar="DIR",
            help="Write report.html, plan.csv, routes.geojson and summary.json here.",
        ),
    ] = None,
    runs: study.Runs = None,
    scheduler: study.Scheduler = None,
    workers: study.Workers = None,
    as_json: options.AsJson = False,
) -> None:
    """Plan an evacuation: who goes where, by which roads, and when."""
    from routeq.evacuation.export import FILES

    if runs is not None:
        study.run(file, runs, out, scheduler=scheduler, workers=workers, as_json=as_json)
        return
    if scheduler is not None or workers is not None:
        raise InputError(
            "--scheduler and --workers are for a study. Add --runs, such as --runs 50."
        )
    with output.progress("Reading the scenario and its map"):
        scenario = routeq.Scenario.load(file)
        options.check_folder(out, FILES, scenario.files())
        result = routeq.evacuate(scenario)
        page = result.save(out) if out else None
    if as_json:
        output.print_json(result.summary)
        return
    show_outcome(result)
    _show_details(result)
    output.say()
    if scenario.variations or scenario.advice:
        output.say("The scenario's variations and advice need a study: add --runs 50.", "yellow")
    describe.written(page)
    if page:
        output.say("Beside it are plan.csv, routes.geojson and summary.json.", "dim")
    else:
        output.say("Add --out DIR for the report, its maps and each zone's orders.", "dim")


def show_outcome(result: "Result") -> None:
    from routeq.render.evacuation import words

    output.say(words.verdict(result.summary), "bold")
    for category, reason, people, _ in words.reasons(result):
        output.warn(f"{category}: {words.people(people)} ({reason})")
    for warning in words.warnings(result):
        output.say(warning, "yellow")
    rows = [
        [
            name + " (gridlock)" * figures["gridlock"],
            f"{figures['safe']:,}",
            f"{words.not_safe(figures):,}",
            units.duration(figures["clearance_s"]),
        ]
        for name, figures in words.comparison(result)
    ]
    output.table(["Simulation", "Safe", "Not safe", "Last safe arrival"], rows, right=3)
    if result.summary["safe"]:
        output.say(words.bound(result))


def _show_details(result: "Result") -> None:
    from routeq.render.evacuation import words

    used = [load for _, load in words.used_exits(result)]
    rows = [
        [load.name, f"{load.people:,}", "any" if load.capacity is None else f"{load.capacity:,}"]
        for load in used[:MOST_ROWS]
    ]
    if rest := used[MOST_ROWS:]:
        rows.append([f"{len(rest):,} more", f"{sum(load.people for load in rest):,}", ""])
    if rows:
        output.say()
        output.table(["Exit or shelter", "People", "Room for"], rows, right=2)
    if necks := words.bottlenecks(result)[:3]:
        output.say()
        rows = [[neck.name, f"{neck.people:,}", units.duration(neck.busy_s)] for neck in necks]
        output.table(["Bottleneck", "People", "Busy for"], rows, right=2)
    output.say()
    output.say(words.PLANNING_AID, "dim")
