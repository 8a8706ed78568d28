"""The simulated fleet's building: eight rooms round two loops of corridor. Lengths are metres."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from stream_gp.datasets._building import cast
from stream_gp.encoders._mappings import Points

Corners = list[tuple[float, float]]


class Room(NamedTuple):
    outline: Corners
    aisle: Corners  # from the corridor's centre line, square through the door, and round the room


ROOMS = {
    "dock": Room(
        [(-1, 4), (5.8, 4), (5.8, 17), (2, 17), (-1, 13)],
        [(7.2, 10), (4.4, 10), (2.4, 7.5), (2.6, 12.5)],
    ),
    "workshop": Room(
        [(6, -1.5), (12, -1.5), (12, 0.5), (17, 0.5), (17, 5.8), (6, 5.8)],
        [(10.5, 7.2), (10.5, 4.4), (9, 1.8), (13.8, 3.2)],
    ),
    "kitchen": Room(
        [(17.2, -0.5), (27, -0.5), (29.5, 2), (29.5, 5.8), (17.2, 5.8)],
        [(22, 7.2), (22, 4.4), (20.6, 2.6), (25.5, 2.8)],
    ),
    "hall": Room(
        [(32.2, 4), (38, 4), (41, 7.5), (41, 13.5), (38, 17), (32.2, 17)],
        [(30.8, 12), (33.6, 12), (37, 12.8), (36.4, 8)],
    ),
    "office": Room(
        [(20.2, 17.2), (32, 17.2), (32, 21.5), (27, 21.5), (27, 24), (20.2, 24)],
        [(25, 15.8), (25, 18.6), (23.4, 20.8), (28, 19.3)],
    ),
    "library": Room(
        [(8, 17.2), (20, 17.2), (20, 22), (17, 22), (15.5, 24), (11.5, 24), (10, 22), (8, 22)],
        [(14.5, 15.8), (14.5, 18.6), (16, 19.8), (12, 20.4)],
    ),
    "lab": Room(
        [(8.6, 8.6), (16.8, 8.6), (16.8, 14.4), (8.6, 14.4)],
        [(11, 15.8), (11, 13), (11.4, 11.4), (14.2, 11.6)],
    ),
    "store": Room(
        [(19.6, 8.6), (29.4, 8.6), (29.4, 12.6), (27.6, 14.4), (19.6, 14.4)],
        [(26.5, 7.2), (26.5, 10), (26, 11.6), (22.4, 11.4)],
    ),
}
_CORRIDOR_WALLS: list[Corners] = [
    [(6, 6), (32, 6), (32, 17), (6, 17)],
    [(8.4, 8.4), (17, 8.4), (17, 14.6), (8.4, 14.6)],
    [(19.4, 8.4), (29.6, 8.4), (29.6, 12.7), (27.7, 14.6), (19.4, 14.6)],
]
_JUNCTIONS = [(x, y) for x in (7.2, 18.2, 30.8) for y in (7.2, 15.8)]
_TO_DOOR = 1.3  # from the corridor's centre line to the middle of its wall
_HALF_WALL, _HALF_DOOR = 0.1, 0.7
_FURNITURE, _TRIES = 6, 1000  # pieces in a room, unless so many tries find no space for them
_HALF_PIECE = (0.25, 0.25), (0.8, 0.5)  # the least and the most, along and across
_CLEARANCE = 0.6  # between a piece and the aisle
_WEAVE = 0.25  # how far a route strays from the aisles and the centre lines
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class Depot:
    """`walls` has a row (x0, y0, x1, y1) for each wall, and for each side of the furniture."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        outlines = _CORRIDOR_WALLS + [room.outline for room in ROOMS.values()]
        self._shell = np.vstack([sides(np.array(outline)) for outline in outlines])
        for room in ROOMS.values():
            self._shell = _with_door(self._shell, *np.array(room.aisle[:2]))
        self._furniture = {name: _furnish(room, rng) for name, room in ROOMS.items()}
        self.walls = np.vstack([self._shell, *self._furniture.values()])

        self._stops = np.array([room.aisle[0] for room in ROOMS.values()] + _JUNCTIONS)
        lengths = [[self._straight_run(a, b) for b in self._stops] for a in self._stops]
        _, self._previous = shortest_path(np.array(lengths), return_predecessors=True)

    def rebuild(self, name: str) -> None:
        """Give a room new furniture."""
        self._furniture[name] = _furnish(ROOMS[name], self._rng)
        self.walls = np.vstack([self._shell, *self._furniture.values()])

    def route(self, rng: np.random.Generator) -> Iterator[Points]:
        """Waypoints for ever: round after round of all the rooms, each in a new order."""
        aisles = [np.array(room.aisle) for room in ROOMS.values()]
        here = rng.integers(len(self._stops))
        while True:
            for goal in rng.permutation(len(aisles)):
                path = []
                while here != goal:
                    path.append(self._stops[here])
                    here = self._previous[goal, here]
                front, door, *inside = aisles[goal]
                path += [front, door, *inside[:: rng.choice([-1, 1])], door]
                yield from path + rng.uniform(-_WEAVE, _WEAVE, (len(path), 2))

    def _straight_run(self, start: Points, end: Points) -> float:
        """The distance along one corridor, or zero if the two stops do not share one."""
        dx, dy = end - start
        free = cast(self._shell, start[0], start[1], np.array([np.arctan2(dy, dx)]))[0]
        return float(abs(dx + dy)) if dx * dy == 0 and abs(dx + dy) < free else 0.0


def sides(corners: Points) -> Points:
    """The walls of a polygon, or of a stack of polygons."""
    walls: Points = np.concatenate([corners, np.roll(corners, -1, axis=-2)], axis=-1, dtype=float)
    return walls.reshape(-1, 4)


def room_at(x: float, y: float) -> str | bool:
    """A ray from inside a polygon crosses its sides an odd number of times."""
    for name, room in ROOMS.items():
        crossings = sum(
            (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay)
            for (ax, ay), (bx, by) in zip(
                room.outline, room.outline[1:] + room.outline[:1], strict=True
            )
        )
        if crossings % 2:
            return name
    return False


def _with_door(walls: Points, front: Points, inside: Points) -> Points:
    """Cut both faces of the wall between two points, and close the cut with jambs."""
    inward = np.sign(inside - front)
    middle, along = front + _TO_DOOR * inward, np.abs(inward[::-1])
    cut = _distances(walls, middle) < 2 * _HALF_WALL
    pieces = [walls[~cut]]
    for face in walls[cut].reshape(-1, 2, 2):
        for end in face:
            side = np.sign((end - middle) @ along)
            jamb = middle + side * _HALF_DOOR * along
            corner = jamb + ((end - middle) @ inward) * inward
            pieces.append(np.array([[*end, *corner], [*corner, *jamb]]))
    return np.vstack(pieces)


def _furnish(room: Room, rng: np.random.Generator) -> Points:
    """Boxes that can be seen from the aisle, and touch neither it, the walls nor each other."""
    outline, aisle = sides(np.array(room.outline)), np.array(room.aisle)
    lanes = np.vstack([sides(aisle[:2]), sides(aisle[1:])])
    walls = outline
    for _ in range(_TRIES):
        (x, y), angle = rng.choice(aisle[1:]), rng.uniform(0, 2 * np.pi)
        distance = rng.random() * cast(walls, x, y, np.array([angle]))[0]
        centre = np.array([x + distance * np.cos(angle), y + distance * np.sin(angle)])
        half = rng.permutation(rng.uniform(*_HALF_PIECE))
        gap = min(_distances(walls, centre).min(), _distances(lanes, centre).min() - _CLEARANCE)
        if gap > np.hypot(*half):
            walls = np.vstack([walls, sides(centre + half * _SQUARE)])
        if len(walls) == len(outline) + 4 * _FURNITURE:
            break
    return walls[len(outline) :]


def _distances(walls: Points, point: Points) -> Points:
    offset, along = point - walls[:, :2], walls[:, 2:] - walls[:, :2]
    share = np.clip((offset * along).sum(axis=1) / (along * along).sum(axis=1), 0, 1)
    distances: Points = np.linalg.norm(offset - share[:, None] * along, axis=1)
    return distances
