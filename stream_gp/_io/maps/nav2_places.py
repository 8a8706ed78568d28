"""Places in Nav2's YAML files: its docks, and the waypoints that its RViz panel saves."""

from collections.abc import Iterator

from yaml import MappingNode, Node, SequenceNode

from stream_gp._io.files.source import Source, quoted
from stream_gp._io.maps.entries import Entry, Point
from stream_gp._io.maps.yaml_file import YamlFile, line_of


def read_nav2_places(source: Source) -> Iterator[Entry]:
    file = YamlFile(source)
    lists = list(_lists(file, file.root))
    if not lists:
        cause = "it has no `docks` or `waypoints`; if it sets `dock_database`, name that file"
        raise source.error(None, cause)
    for kind, fields in lists:
        for name, node, own in _members(file, kind, fields):
            if "pose" not in own:
                raise file.error(node, f"{quoted(name)} has no `pose`")
            what, form = f"the pose of {quoted(name)}", "yaw" if kind == "docks" else "z"
            x, y, _ = file.triple(own["pose"], what, f"[x, y, {form}]")
            radius = file.number(own["radius"], "radius") if "radius" in own else None
            frame = file.text(own["frame"], "frame") if "frame" in own else None
            point = Point(file.number(x, what), file.number(y, what), radius)
            yield Entry(line_of(node), name, point, frame)


def _lists(file: YamlFile, node: Node) -> Iterator[tuple[str, dict[str, Node]]]:
    """The mappings that hold a list. Parameters lie under namespaces and a node's name."""
    if not isinstance(node, MappingNode):
        return
    keys = [key.value for key, _ in node.value]
    # Other servers of a parameter file may have `waypoints` of their own.
    kinds = [kind for kind in ("docks", "waypoints")[: 1 + (node is file.root)] if kind in keys]
    yield from ((kind, file.mapping(node, kind)) for kind in kinds)
    for _, value in () if kinds else node.value:
        yield from _lists(file, value)


def _members(
    file: YamlFile, kind: str, fields: dict[str, Node]
) -> Iterator[tuple[str, Node, dict[str, Node]]]:
    """A database maps names to fields. Parameters list the names, with the fields beside them."""
    listed = fields[kind]
    if not (kind == "docks" and isinstance(listed, SequenceNode)):
        for name, node in file.mapping(listed, f"`{kind}`").items():
            yield name, node, file.mapping(node, quoted(name))
        return
    for node in listed.value:
        name = file.text(node, "a dock's name")
        own = file.mapping(fields[name], quoted(name)) if name in fields else {}
        for field in ("pose", "frame"):
            if dotted := fields.get(f"{name}.{field}"):
                own[field] = dotted
        yield name, node, own
