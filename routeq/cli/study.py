"""What `routeq evacuate --runs N` prints."""

from typing import TYPE_CHECKING

from routeq.cli import output
from routeq.errors import RouteqError
from routeq.render import units

if TYPE_CHECKING:
    from routeq.evacuation.study.result import Study

MOST_ROWS = 15
MOST_PLACES = 5


def report_failures(study: "Study") -> None:
    from routeq.render.study import words

    if study.failures:
        lines = [f"{name}, seed {seed}: {why}" for name, seed, why in study.failures[:MOST_PLACES]]
        raise RouteqError("\n".join([words.failed(study), *lines]))


def show(study: "Study") -> None:
    from routeq.render.evacuation.words import PLANNING_AID, unplanned
    from routeq.render.study import words

    given = study.tallies[0]
    (output.warn if (given.not_safe > 0).any() else _bold)(words.verdict(given))
    for warning in unplanned(study.problem):
        output.warn(warning)
    output.table(*words.estimates(given))
    for remark in words.remarks(given):
        output.say(remark, "dim")
    if given.places:
        output.say()
        output.table(*words.places(given, MOST_PLACES), right=2)
    if study.ranking:
        header, rows = words.comparison(study)
        output.say()
        if warning := words.deadly_variations(study):
            output.warn(warning)
        output.table(header, rows[: MOST_ROWS + 1], right=len(header) - 1)
        if len(rows) > MOST_ROWS + 1:
            output.say(f"The report and --json list all {len(study.ranking):,} variations.", "dim")
    header, rows = words.unguided(study)
    if rows:
        output.say()
        if warning := words.deadly_unguided(study):
            output.warn(warning)
        output.table(header, rows[:MOST_ROWS], right=len(header) - 1)
    for proposal in study.advice:
        output.say()
        _bold(words.proposed(proposal))
        for site in proposal.sites:
            output.say(f"  {site.name}")
        if proposal.sites:
            header, rows = words.rivals(proposal)
            output.table(header, rows, right=len(header) - 1)
    output.say()
    output.say(PLANNING_AID, "dim")
    output.say(
        f"Made {units.counted(study.made, 'run')}; {study.reused:,} were saved before.", "dim"
    )


def _bold(text: str) -> None:
    output.say(text, "bold")
