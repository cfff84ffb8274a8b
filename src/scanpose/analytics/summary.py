"""The figures of some visits, with their sample sizes."""

from dataclasses import dataclass
from typing import Any

from scanpose.analytics.measures import ELSEWHERE, HEAT_CELL, Measures
from scanpose.analytics.store import Selection
from scanpose.runtime.progress import counted
from scanpose.sites import Site

TABLES = {
    "exhibits": ("id", "name", "visits", "stops", "stop_share", "mean_seconds"),
    "rooms": ("id", "name", "visits", "seconds", "mean_seconds", "metres", "idle_seconds"),
    "flows": ("from", "to", "from_name", "to_name", "count"),
    "heat": ("floor", "x", "y", "seconds"),
}


@dataclass(frozen=True)
class Summary:
    figures: dict[str, Any]

    @classmethod
    def of(cls, site: Site, totals: Measures, selection: Selection) -> "Summary":
        """Rooms and exhibits that have lost their labels keep their figures, under their ids."""
        named: dict[str, dict[tuple[str, str], float]] = {}
        for (name, first, second), amount in totals.items():
            named.setdefault(name, {})[first, second] = amount

        def total(name: str, key: str = "") -> float:
            return totals.get((name, key, ""), 0.0)

        def ratio(above: float, below: float) -> float | None:
            return round(above / below, 4) if below else None

        visits = round(total("visits"))
        rooms = {room.id: room.title for room in site.rooms}
        rooms = rooms | {key: key for key, _ in named.get("room_visits", {}) if key not in rooms}
        if ELSEWHERE in rooms:
            rooms[ELSEWHERE] = "Outside any room"
        works = {one.id: one.title for one in site.exhibits}
        works = works | {key: key for key, _ in named.get("stops", {}) if key not in works}
        thorough = sum(
            count
            for (stops, _), count in named.get("stop_counts", {}).items()
            if 2 * int(stops) > len(site.exhibits)
        )
        rows: dict[str, list[Any]] = {
            "exhibits": [
                (
                    key,
                    name,
                    visits,
                    round(total("stops", key)),
                    ratio(total("stops", key), visits),
                    ratio(total("stop_seconds", key), total("stops", key)),
                )
                for key, name in works.items()
            ],
            "rooms": [
                (
                    key,
                    name,
                    round(total("room_visits", key)),
                    round(total("room_seconds", key), 1),
                    ratio(total("room_seconds", key), total("room_visits", key)),
                    round(total("metres", key), 1),
                    round(total("idle", key), 1),
                )
                for key, name in rooms.items()
            ],
            "flows": [
                (a, b, rooms[a], rooms[b], round(count))
                for (a, b), count in sorted(named.get("flow", {}).items(), key=lambda pair: -pair[1])
            ],
            "heat": [
                (int(floor), *((int(index) + 0.5) * HEAT_CELL for index in cell.split()), round(seconds, 1))
                for (floor, cell), seconds in named.get("heat", {}).items()
            ],
        }
        area = sum(floor.walkable_m2 for floor in site.floors)
        return cls(
            {
                "simulated": selection.simulated,
                "vehicles": selection.vehicles,
                "visits": visits,
                "mean_seconds": ratio(total("seconds"), visits),
                "sweep_rate": ratio(area * visits, total("seconds") / 60),
                "share_stopping_at_over_half": ratio(thorough, visits) if site.exhibits else None,
                "heat_cell": HEAT_CELL,
            }
            | {
                table: [dict(zip(columns, row, strict=True)) for row in rows[table]]
                for table, columns in TABLES.items()
            }
        )

    def table(self, name: str) -> tuple[list[str], list[list[object]]]:
        """Every row says whether it is simulated."""
        return [*TABLES[name], "simulated"], [
            [*row.values(), str(self.figures["simulated"]).lower()] for row in self.figures[name]
        ]

    def __str__(self) -> str:
        figures = self.figures
        kind = ("simulated " if figures["simulated"] else "real ") + (
            "drive" if figures["vehicles"] else "visit"
        )
        lines = [counted(figures["visits"], kind)]
        if not figures["visits"]:
            return lines[0]
        lines[0] += f", of {figures['mean_seconds'] / 60:.1f} minutes on average"
        if figures["vehicles"]:
            lines += ["", f"{'Zone':<36}{'drives':>9}{'metres':>10}{'idle s':>10}"]
            return "\n".join(
                lines
                + [
                    "{name:<36.35}{visits:>9,}{metres:>10,.0f}{idle_seconds:>10,.0f}".format(**one)
                    for one in figures["rooms"]
                ]
            )
        lines += [f"Sweep rate: {figures['sweep_rate']:,.0f} m² a minute"] if figures["sweep_rate"] else []
        if figures["share_stopping_at_over_half"] is not None:
            lines.append(f"Stop at over half the exhibits: {figures['share_stopping_at_over_half']:.0%}")
        lines += ["", f"{'Room':<36}{'visits':>9}{'mean s':>10}"]
        lines += [
            f"{one['name'][:35]:<36}{one['visits']:>9,}{_seconds(one['mean_seconds']):>10}"
            for one in figures["rooms"]
        ]
        lines += ["", f"{'Flow':<36}{'times':>9}"] * bool(figures["flows"])
        lines += [
            f"{one['from_name'] + ' to ' + one['to_name']:<36.35}{one['count']:9,}"
            for one in figures["flows"]
        ]
        lines += ["", f"{'Exhibit':<36}{'stops':>9}{'mean s':>10}{'share':>8}"] * bool(figures["exhibits"])
        lines += [
            f"{one['name']:<36.35}{one['stops']:9,}{_seconds(one['mean_seconds']):>10}"
            f"{one['stop_share']:8.0%}"
            for one in figures["exhibits"]
        ]
        return "\n".join(lines)


def _seconds(mean: float | None) -> str:
    return "n/a" if mean is None else f"{mean:.1f}"
