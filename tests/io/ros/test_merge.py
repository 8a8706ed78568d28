from stream_gp._apps.relay.merge import HOLD_SECONDS, PATIENCE_SECONDS, Queue, in_order

SENT = 5000  # long after the records' stamps


def queue(*times, behind=False, now=0):
    made = Queue()
    made.is_behind = behind
    for time in times:
        made.push(time, SENT, time, now)
    return made


def test_records_go_in_order_of_time_until_an_unread_one_may_be_earlier():
    queues = [queue(1, 3, behind=True), queue(2, 4)]
    assert list(in_order(queues, 1)) == [1, 2, 3]
    assert list(in_order(queues, 1 + PATIENCE_SECONDS / 2)) == []
    assert list(in_order(queues, 1 + PATIENCE_SECONDS)) == [4]


def test_a_live_record_waits_briefly_for_the_other_partitions():
    scans, poses = queue(5), queue()
    assert list(in_order([scans, poses], HOLD_SECONDS / 2)) == []
    poses.push(4, SENT, 4, HOLD_SECONDS / 2)
    scans.push(6, SENT, 6, HOLD_SECONDS)
    assert list(in_order([scans, poses], HOLD_SECONDS)) == [4, 5]
    assert list(in_order([queue(1)], 0)) == [1]


def test_a_wild_stamp_holds_nothing_up_and_a_partition_keeps_its_order():
    assert list(in_order([queue(1, 999, 3), queue(2, 4, 5)], 1)) == [1, 2, 999, 3, 4, 5]


def test_a_source_on_its_own_clock_keeps_its_place_among_those_that_are_on_time():
    poses, scans = queue(), queue()
    for sent in (SENT, SENT + 2):
        poses.push(sent, sent, "pose", 0)
        scans.push(sent - SENT, sent + 1, "scan", 0)
    assert list(in_order([scans, poses], 1)) == ["pose", "scan", "pose", "scan"]
