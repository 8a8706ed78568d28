"""The predictions, rejections and events that await a partition's next transaction."""

from collections.abc import Iterator

from stream_gp._apps.kafka import events, footprints, stamps
from stream_gp._apps.kafka.client import Output, Record
from stream_gp._apps.kafka.rejected import dropped, rejection
from stream_gp._apps.kafka.topics import Topics
from stream_gp._engine import DroppedLabel, Notice, Prediction, Refusal

_OUTPUT_BYTES = 400  # what an output takes in memory, beside its key and value


def place_of(offset: int) -> Record:
    """Stands for the cause of what happens between two records."""
    return Record(offset, -1, None, None, [], 0, 0)


class Outbox:
    def __init__(self, topics: Topics, number: int) -> None:
        self.nbytes = 0
        self.notices: list[Notice] = []  # from the pipeline, and yet to be given a cause
        self._topics, self._number = topics, number
        self._predictions: list[tuple[bytes | None, Prediction, int]] = []  # with its bag's stamp
        self._others: list[Output] = []

    def predict(self, record: Record, prediction: Prediction) -> None:
        self._predictions.append((record.key, prediction, record.timestamp))
        self.nbytes += _OUTPUT_BYTES + len(prediction.value)

    def reject(self, record: Record, refusal: Refusal) -> None:
        topics = self._topics
        self._add(rejection(topics.rejected, topics.input.name, self._number, record, refusal))

    def publish_notices(self, cause: Record) -> None:
        for notice in self.notices:
            if isinstance(notice, DroppedLabel):
                self.reject(dropped(notice, cause), notice.refusal)
            elif topic := self._topics.events:
                self._add(events.output(topic, self._topics.group, self._number, cause, notice))
        self.notices.clear()

    def take(self, offset: int) -> Iterator[Output]:
        """Everything, for the transaction that ends before this input offset."""
        yield from self._prediction_records(offset)
        yield from self._others
        self._predictions, self._others, self.nbytes = [], [], 0

    def _add(self, output: Output) -> None:
        self._others.append(output)
        self.nbytes += sum(_OUTPUT_BYTES + len(value) for _, value in output.headers or ())
        self.nbytes += len(output.key or b"") + len(output.value or b"")

    def _prediction_records(self, offset: int) -> list[Output]:
        topic = self._topics.predictions
        name, number, harmless = topic.name, self._number % topic.partitions, stamps.harmless(topic)
        outputs = []
        for key, prediction, stamp in self._predictions:
            robot = prediction.robot
            headers = None if robot is None else [(events.ROBOT, robot.encode())]
            if stamp in harmless:
                outputs.append(Output(name, number, key, prediction.value, stamp, headers))
            else:
                headers = [*(headers or ()), (stamps.ORIGINAL, b"%d" % stamp)]
                outputs.append(Output(name, number, key, prediction.value, None, headers))
        if outputs:
            footprint = footprints.header(self._topics, self._number, offset)
            outputs[-1] = outputs[-1]._replace(headers=[*(outputs[-1].headers or ()), footprint])
        return outputs
