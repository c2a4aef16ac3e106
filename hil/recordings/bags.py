"""ROS 1 and ROS 2 bags. rosbags opens them; JointState is unpacked here, a block of like messages at a stroke."""

import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.recordings.channels import DESIRED, named_channels, split_words
from hil.recordings.messages import FIELDS, Layout, Messages
from hil.recordings.source import listed
from hil.tables.arrays import ArrayFile, decoding, import_extra
from hil.tables.table import MAX_VALUES

JOINT_STATE = "sensor_msgs/msg/JointState"
USUAL_TOPIC = "/joint_states"
CLOCKS = ("header.stamp (ns)", "time (ns)")
BLOCK_MESSAGES = 1000
PEEKED_MESSAGES = 3000  # In three seconds at 1 kHz, a slow publisher on the same topic has spoken too.
MAX_MESSAGES = MAX_VALUES // 10  # A bag's size is no limit, since it may be mostly images.
STAMP = slice(4, 12)  # after ROS 1's counter, or after the four bytes that begin CDR


class _Template(NamedTuple):
    """Where things lie in one message, and in all that have the same lengths and names."""

    layout: Layout
    byte_order: str
    fixed: NDArray[np.intp]  # the bytes of the lengths and the names. CDR's padding may hold anything.
    values: NDArray[np.intp]


def read_bag(path: Path, joints: Sequence[str], topic: str | None) -> ArrayFile:
    with _opened(path) as bag:
        topics = _topics(bag, topic)
        chosen = topics if len(topics) == 1 else _choose_topics(bag, topics, joints)
        if sum(each.msgcount for each in _connections(bag, chosen)) > MAX_MESSAGES:
            raise ValueError(f"it has more than the limit of {MAX_MESSAGES:,} JointState messages")
        file = _gather(bag, chosen).as_arrays()
    if len(topics) > 1:
        file.notes.append(f"Of its topics {listed(topics)}, the joints are read from {' and '.join(chosen)}.")
    return file


def joints_in_bag(path: Path, topic: str | None) -> list[str]:
    with _opened(path) as bag:
        peeked = [_gather(bag, [each], PEEKED_MESSAGES) for each in _topics(bag, topic)]
    return list(dict.fromkeys(name for each in peeked for layout in each.layouts for name in layout.names))


def _is_ros1(path: Path) -> bool:
    return path.suffix.lower() == ".bag" and not path.is_dir()


def _decoding(path: Path) -> Any:
    repair = "rosbag reindex" if _is_ros1(path) else "mcap recover or ros2 bag reindex"
    return decoding("a ROS bag", f" If its recorder was killed, try {repair}.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    module = import_extra("rosbags.rosbag1" if _is_ros1(path) else "rosbags.rosbag2", "ros")
    with _decoding(path):
        bag = module.Reader(path)
        bag.open()
    with closing(bag):
        yield bag


def _topics(bag: Any, wanted: str | None) -> list[str]:
    topics = sorted({each.topic for each in bag.connections if each.msgtype == JOINT_STATE and each.msgcount})
    if not topics:
        others = sorted({f"{each.topic} ({each.msgtype})" for each in bag.connections})
        raise ValueError(f"it has no JointState message; its topics are {listed(others) or 'none'}")
    chosen = [each for each in topics if wanted is None or each.strip("/") == wanted.strip("/")]
    if not chosen:
        raise ValueError(f"it has no JointState on {wanted}, but on {listed(topics)}")
    return chosen


def _connections(bag: Any, topics: list[str]) -> list[Any]:
    return [each for each in bag.connections if each.topic in topics and each.msgtype == JOINT_STATE]


def _choose_topics(bag: Any, topics: list[str], joints: Sequence[str]) -> list[str]:
    """The one that measures every joint's effort, or those that do so together."""
    found = {}
    for topic in topics:
        layouts = _gather(bag, [topic], PEEKED_MESSAGES).layouts
        names = {name for layout in layouts if layout.has[-1] for name in layout.names}
        found[topic] = {each.joint for each in named_channels([f"effort/{name}" for name in names], joints)}
    useful = [topic for topic in topics if found[topic]]
    measured = [topic for topic in useful if DESIRED.isdisjoint(split_words(topic))] or useful
    whole = [topic for topic in measured if len(found[topic]) == len(joints)]
    chosen = [USUAL_TOPIC] if USUAL_TOPIC in whole else whole or measured
    if sum(len(found[topic]) for topic in chosen) > len(set().union(*(found[topic] for topic in chosen))):
        raise ValueError(f"it has the same joints on {listed(chosen)}; choose one with --topic")
    return chosen or topics


def _gather(bag: Any, topics: list[str], most: int | None = None) -> Messages:
    messages, path = Messages(CLOCKS), Path(bag.path)
    with closing(bag.messages(_connections(bag, topics))) as stream:
        records = itertools.islice(stream, most)
        while True:
            with _decoding(path):
                block = list(itertools.islice(records, BLOCK_MESSAGES))
            if not block:
                return messages
            _add_block(messages, block, is_cdr=not _is_ros1(path))


def _add_block(messages: Messages, block: list[tuple[Any, int, bytes]], is_cdr: bool) -> None:
    _, arrivals_ns, raws = zip(*block, strict=True)
    codes, stamps_ns = np.empty(len(block), np.int32), np.empty(len(block), np.int64)
    values, owners = [], []
    for rows, template, matrix in _like_messages(raws, is_cdr):
        codes[rows] = messages.code(template.layout)
        seconds, nanoseconds = matrix[:, STAMP].copy().view(f"{template.byte_order}u4").astype(np.int64).T
        stamps_ns[rows] = seconds * 10**9 + nanoseconds
        values.append(matrix.take(template.values, axis=1).ravel().view(f"{template.byte_order}f8"))
        owners.append(np.repeat(rows, len(template.values) // 8))
    in_order = np.concatenate(values, dtype=float)[np.argsort(np.concatenate(owners), kind="stable")]
    messages.add(codes, np.column_stack([stamps_ns, arrivals_ns]), in_order)


def _like_messages(
    raws: Sequence[bytes], is_cdr: bool
) -> Iterable[tuple[NDArray[np.intp], _Template, NDArray[np.uint8]]]:
    sizes = np.fromiter(map(len, raws), int)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        matrix = np.frombuffer(b"".join([raws[row] for row in rows.tolist()]), np.uint8).reshape(
            len(rows), size
        )
        while len(rows):
            try:
                template = _template(matrix[0].tobytes(), is_cdr)
            except struct.error as error:
                raise ValueError("it has a JointState message that is damaged") from error
            is_like = (matrix[:, template.fixed] == matrix[0, template.fixed]).all(axis=1)
            yield rows[is_like], template, matrix[is_like]
            rows, matrix = rows[~is_like], matrix[~is_like]


def _template(raw: bytes, is_cdr: bool) -> _Template:
    """After the stamp come the frame, the names and three arrays of doubles, each behind its 32-bit length."""
    byte_order = ">" if is_cdr and raw[1:2] == b"\0" else "<"
    at, fixed = STAMP.stop, [0, 1] if is_cdr else []

    def take(n_bytes: int, alignment: int = 1) -> range:
        nonlocal at
        if is_cdr and n_bytes:  # CDR aligns each number to its size, counting from its fifth byte.
            at += -(at - 4) % alignment
        at += n_bytes
        if at > len(raw):
            raise struct.error
        return range(at - n_bytes, at)

    def length() -> int:
        fixed.extend(span := take(4, 4))
        return int(struct.unpack_from(f"{byte_order}I", raw, span.start)[0])

    take(length())
    names = []
    for _ in range(length()):
        fixed.extend(span := take(length()))
        names.append(raw[span.start : span.stop].rstrip(b"\0").decode(errors="replace"))
    arrays = [take(8 * length(), 8) for _ in FIELDS]
    # An array of another length than the names cannot be matched to them.
    has = tuple(len(span) == 8 * len(names) > 0 for span in arrays)
    values = np.array([byte for span in itertools.compress(arrays, has) for byte in span], np.intp)
    return _Template(Layout(tuple(names), has), byte_order, np.array(fixed), values)
