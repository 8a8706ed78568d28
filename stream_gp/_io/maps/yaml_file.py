"""A YAML file of bounded size whose values stay text, so that `010` is not 8, nor `no` false."""

import math
import re
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from stream_gp._io.files.source import InputError, Source, quoted

MOST_BYTES = 1 << 20
_MOST_NODES = 50_000  # with each alias counted as the nodes that it repeats
_DEEPEST = 32


class _BoundedLoader(yaml.BaseLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._count = self._depth = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Node | None, index: Any) -> Any:
        before, is_alias = self._count, self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > _DEEPEST:
            raise yaml.YAMLError(f"it is nested more than {_DEEPEST} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        # An alias of a node that is still open would repeat it for ever.
        self._count += self._sizes.get(id(node), _MOST_NODES) if is_alias else 1
        self._sizes.setdefault(id(node), self._count - before)
        if self._count > _MOST_NODES:
            raise yaml.YAMLError(f"it holds more than {_MOST_NODES:,} values, with its aliases")
        return node


class YamlFile:
    """Each method takes a node and what to call it, and names the line of any fault."""

    def __init__(self, source: Source) -> None:
        self.source = source
        # ROS's parser takes a tab for a space, except in an indent.
        text = re.sub(
            r"(?<=\S)[ \t]+", lambda gap: gap[0].replace("\t", " "), source.text(MOST_BYTES)
        )
        try:
            root = yaml.compose(text, _BoundedLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            raise source.error(line, f"this is not valid YAML: {error.problem}") from None
        except yaml.YAMLError as error:
            raise source.error(None, str(error).splitlines()[0]) from None
        if root is None:
            raise source.error(None, "there is nothing to read: it is empty")
        self.root: Node = root

    def error(self, node: Node, cause: str) -> InputError:
        return self.source.error(line_of(node), cause)

    def mapping(self, node: Node, what: str) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            raise self.error(node, f"{what} must be lines of the form `key: value`")
        fields: dict[str, Node] = {}
        for key, value in node.value:
            name = self.text(key, "a key")
            if name == "<<":
                raise self.error(key, "ROS does not merge keys with `<<`: write them out")
            if name in fields:
                raise self.error(key, f"{quoted(name)} is given twice")
            fields[name] = value
        return fields

    def text(self, node: Node, what: str) -> str:
        if not isinstance(node, ScalarNode) or not node.value.strip():
            raise self.error(node, f"{what} must be one value")
        return str(node.value).strip()

    def triple(self, node: Node, what: str, form: str) -> list[Node]:
        if not isinstance(node, SequenceNode) or len(node.value) != 3:
            raise self.error(node, f"{what} must be {form}: three numbers, with decimal points")
        return list(node.value)

    def number(self, node: Node, what: str) -> float:
        text = self.text(node, what)
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise self.error(node, f"{what} must be a finite number, not {quoted(text)}")


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1
