"""A site that only records what it is taught, for tests of the label join at any scale."""

from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Fix, Sighting


def record_lessons(monkeypatch):
    """A list that fills with (x, label). A scan's fix is the x of its odometry."""
    lessons, blank = (
        [],
        Sighting(*[None] * len(Sighting._fields))._replace(
            label=False, probability=0.9, contested=False, state="tentative"
        ),
    )

    def observe(site, robot, points, odometry=None):
        return blank._replace(fix=Fix(0, odometry[0], 0.0))

    def learn(site, fix, label, replace=False):
        lessons.append((fix.x, label))
        return True

    monkeypatch.setattr(TrackedSite, "observe", observe)
    monkeypatch.setattr(TrackedSite, "learn", learn)
    return lessons
