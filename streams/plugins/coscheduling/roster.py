"""All gangs of a cluster, and the links that join them into units."""

from collections.abc import Mapping

from streams.model.kinds.gang.objects import Workload, WorkloadEntry
from streams.plugins.coscheduling.gang import Gang


class Roster:
    def __init__(self, workloads: Mapping[str, Workload]) -> None:
        self._workloads = workloads
        self._of_workload: dict[str, set[str]] = {}  # the gangs whose members name it
        self.gangs: dict[str, Gang] = {}
        self.creditors: dict[str, Gang] = {}  # those that are owed resources
        self.debts_changed = False  # for the caller to take
        self._unsurveyed: set[str] = set()
        self._linked_from: dict[str, set[str]] = {}
        self.changed: set[str] = set()  # for the caller to take; a gang's former partners are in it too

    def edit(self, name: str) -> Gang:
        """The gang, for the caller to change."""
        self._unsurveyed.add(name)
        self.changed.add(name)
        if name not in self.gangs:
            self.gangs[name] = Gang(name)
        return self.gangs[name]

    def note_workload(self, key: str) -> None:
        for name in self._of_workload.get(key, ()):
            self.edit(name)

    def note_placements(self, name: str) -> None:
        self._unsurveyed.add(name)

    def survey(self) -> set[str]:
        """Brings gangs up to date with their members. Returns those whose unit may be different now."""
        names, self._unsurveyed = self._unsurveyed, set()
        affected = set(names)
        for name in names:
            gang = self.gangs[name]
            old_links, old_debt, old_entry = gang.links, (gang.owed, gang.top_priority), gang.entry
            gang.survey(self._workloads)
            if gang.entry != old_entry:
                self._move_entry(name, old_entry, gang.entry)
            self.debts_changed |= (gang.owed, gang.top_priority) != old_debt
            if gang.owed:
                self.creditors[name] = gang
            else:
                self.creditors.pop(name, None)
            if gang.links != old_links:
                self._relink(name, old_links, gang.links)
                affected.update(old_links)
                self.changed.update(old_links)
            if not (gang.members or gang.pod_group):
                del self.gangs[name]
        return affected

    def unit_of(self, name: str) -> list[Gang]:
        """By name. A gang that is only listed is there too, undefined."""
        found, to_visit = {name}, [name]
        while to_visit:
            name = to_visit.pop()
            links = self.gangs[name].links if name in self.gangs else ()
            linked = {*links, *self._linked_from.get(name, ())} - found
            found |= linked
            to_visit += linked
        return [self.gangs.get(name) or Gang(name) for name in sorted(found)]

    def units_of(self, names: set[str]) -> list[list[Gang]]:
        units: list[list[Gang]] = []
        done: set[str] = set()
        for name in sorted(names):
            if name not in done:
                units.append(self.unit_of(name))
                done.update(gang.name for gang in units[-1])
        return units

    def _move_entry(self, name: str, old: WorkloadEntry | None, new: WorkloadEntry | None) -> None:
        if old:
            self._of_workload[old.workload].remove(name)
            if not self._of_workload[old.workload]:
                del self._of_workload[old.workload]
        if new:
            self._of_workload.setdefault(new.workload, set()).add(name)

    def _relink(self, name: str, old_links: tuple[str, ...], new_links: tuple[str, ...]) -> None:
        for other in set(old_links):
            self._linked_from[other].remove(name)
            if not self._linked_from[other]:
                del self._linked_from[other]
        for other in new_links:
            self._linked_from.setdefault(other, set()).add(name)
