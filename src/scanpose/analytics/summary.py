"""The figures of some visits, with their sample sizes."""

from collections import defaultdict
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
    """The figures of some visits. Printing it gives the main tables.

    Attributes:
        figures: Plain values for JSON, with the rows of `exhibits`, `rooms`, `flows` and `heat`.
    """

    figures: dict[str, Any]

    @classmethod
    def of(cls, site: Site, totals: Measures, selection: Selection) -> "Summary":
        """Sum up a store's totals. Rooms and exhibits that have lost their labels stay, under their ids."""
        named: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
        for (name, first, second), amount in totals.items():
            named[name][first, second] = amount

        def total(name: str, key: str = "") -> float:
            return totals.get((name, key, ""), 0.0)

        rooms = {room.id: room.title for room in site.rooms}
        rooms |= {key: key for key, _ in named["room_visits"] if key not in rooms}
        if ELSEWHERE in rooms:
            rooms[ELSEWHERE] = "Outside any room"
        works = {exhibit.id: exhibit.title for exhibit in site.exhibits}
        works |= {key: key for key, _ in named["stops"] if key not in works}

        visits = round(total("visits"))
        rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in TABLES}
        for key, name in works.items():
            stops, seconds = total("stops", key), total("stop_seconds", key)
            means = _ratio(stops, visits), _ratio(seconds, stops)
            rows["exhibits"].append((key, name, visits, round(stops), *means))
        for key, name in rooms.items():
            count, seconds = total("room_visits", key), total("room_seconds", key)
            times = round(seconds, 1), _ratio(seconds, count)
            driven = round(total("metres", key), 1), round(total("idle", key), 1)
            rows["rooms"].append((key, name, round(count), *times, *driven))
        for (left, entered), count in sorted(named["flow"].items(), key=lambda pair: -pair[1]):
            rows["flows"].append((left, entered, rooms[left], rooms[entered], round(count)))
        for (floor, cell), seconds in named["heat"].items():
            x, y = ((int(index) + 0.5) * HEAT_CELL for index in cell.split())
            rows["heat"].append((int(floor), x, y, round(seconds, 1)))

        half = len(site.exhibits) / 2
        thorough = sum(count for (stops, _), count in named["stop_counts"].items() if int(stops) > half)
        area = sum(floor.walkable_m2 for floor in site.floors)
        figures: dict[str, Any] = {
            "simulated": selection.simulated,
            "vehicles": selection.vehicles,
            "visits": visits,
            "mean_seconds": _ratio(total("seconds"), visits),
            "sweep_rate": _ratio(area * visits, total("seconds") / 60),
            "share_stopping_at_over_half": _ratio(thorough, visits) if site.exhibits else None,
            "heat_cell": HEAT_CELL,
        }
        for table, columns in TABLES.items():
            figures[table] = [dict(zip(columns, row, strict=True)) for row in rows[table]]
        return cls(figures)

    def table(self, name: str) -> tuple[list[str], list[list[object]]]:
        """Return the header and rows of one of the four tables. Every row says whether it is simulated."""
        simulated = str(self.figures["simulated"]).lower()
        return [*TABLES[name], "simulated"], [[*row.values(), simulated] for row in self.figures[name]]

    def __str__(self) -> str:
        figures = self.figures
        kind = "simulated" if figures["simulated"] else "real"
        count = counted(figures["visits"], f"{kind} drive" if figures["vehicles"] else f"{kind} visit")
        if not figures["visits"]:
            return count
        lines = [f"{count}, of {figures['mean_seconds'] / 60:.1f} minutes on average"]
        if figures["vehicles"]:
            lines += ["", f"{'Zone':<36}{'drives':>9}{'metres':>10}{'idle s':>10}"]
            row = "{name:<36.35}{visits:>9,}{metres:>10,.0f}{idle_seconds:>10,.0f}"
            return "\n".join(lines + [row.format(**room) for room in figures["rooms"]])
        if figures["sweep_rate"]:
            lines.append(f"Sweep rate: {figures['sweep_rate']:,.0f} m² a minute")
        if figures["share_stopping_at_over_half"] is not None:
            lines.append(f"Stop at over half the exhibits: {figures['share_stopping_at_over_half']:.0%}")
        lines += ["", f"{'Room':<36}{'visits':>9}{'mean s':>10}"]
        for room in figures["rooms"]:
            lines.append(f"{room['name']:<36.35}{room['visits']:9,}{_mean_seconds(room):>10}")
        if figures["flows"]:
            lines += ["", f"{'Flow':<36}{'times':>9}"]
        for flow in figures["flows"]:
            lines.append(f"{flow['from_name'] + ' to ' + flow['to_name']:<36.35}{flow['count']:9,}")
        if figures["exhibits"]:
            lines += ["", f"{'Exhibit':<36}{'stops':>9}{'mean s':>10}{'share':>8}"]
        for one in figures["exhibits"]:
            row = f"{one['name']:<36.35}{one['stops']:9,}{_mean_seconds(one):>10}{one['stop_share']:8.0%}"
            lines.append(row)
        return "\n".join(lines)


def _ratio(above: float, below: float) -> float | None:
    return round(above / below, 4) if below else None


def _mean_seconds(row: dict[str, Any]) -> str:
    return "n/a" if row["mean_seconds"] is None else f"{row['mean_seconds']:.1f}"
