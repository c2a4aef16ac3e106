import os
import signal
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import zstandard
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import MessageIndex
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from mcap_ros2.decoder import DecoderFactory

import hil
from hil.log.writer import LogWriter
from hil_drivers.cycle import Fault


def table_of(path, **options):
    log = hil.Log(path, **options)
    blocks = [rows.table for rows in log.blocks()]
    assert sum(map(len, blocks)) == log.n_cycles
    return np.concatenate(blocks) if blocks else np.zeros((0, 0))


def test_every_cycle_comes_back_exactly(arm_run):
    log = hil.Log(arm_run.path)
    np.testing.assert_array_equal(table_of(arm_run.path), arm_run.rows.table)
    np.testing.assert_array_equal(log["position"], arm_run.rows["position"])
    assert list(log.read()) == list(log) == list(arm_run.rows)
    assert (log.condition, log.about["rig"]["name"], log.about["versions"]["numpy"]) == (
        "complete",
        "arm",
        np.__version__,
    )
    with pytest.raises(KeyError, match="there are position_measured"):
        log["positoin"]


@pytest.mark.parametrize("reader", [SeekingReader, NonSeekingReader])
def test_the_mcap_library_validates_it_and_a_ros_2_decoder_reads_every_signal(arm_run, reader):
    with arm_run.path.open("rb") as file:
        messages = list(reader(file, validate_crcs=True).iter_messages())
    assert len(messages) == 2 * arm_run.rows.n_cycles
    factory, decoded = DecoderFactory(), {}
    for schema, channel, message in messages:
        if message.sequence == 2000:
            fields = factory.decoder_for(channel.message_encoding, schema)(message.data)
            decoded |= {name: getattr(fields, name) for name in fields.__slots__}
            assert message.log_time == round(1e9 * arm_run.rows["time_s"][2000])
    assert decoded == {name: values[2000].tolist() for name, values in arm_run.rows.items()}


def test_the_indexes_and_the_summary_are_right(arm_run):
    data = arm_run.path.read_bytes()
    summary_start, _, crc = struct.unpack("<QQI", data[-28:-8])
    assert zlib.crc32(data[summary_start:-12]) == crc
    with arm_run.path.open("rb") as file:
        reader = SeekingReader(file)
        summary = reader.get_summary()
        assert summary.statistics.channel_message_counts == {
            1: arm_run.rows.n_cycles,
            2: arm_run.rows.n_cycles,
        }
        assert [record.name for record in reader.iter_metadata()] == ["lwpr-hil"]
        assert len(list(reader.iter_messages("/timing"))) == arm_run.rows.n_cycles
        chunk = summary.chunk_indexes[3]
        file.seek(chunk.chunk_start_offset)
        packed = next(StreamReader(file, skip_magic=True, emit_chunks=True).records)
        file.seek(chunk.message_index_offsets[2])
        index = next(StreamReader(file, skip_magic=True).records)
    assert isinstance(index, MessageIndex)
    content = zstandard.decompress(packed.data)
    for time_ns, offset in index.records:
        assert struct.unpack_from("<B8xH4xQ", content, offset) == (5, 2, time_ns)


def test_format_1_stays_readable(sample):
    log = hil.Log(sample)
    assert (log.n_cycles, log.rate_hz, log.signals["position"].labels) == (152, 200, ("elbow",))
    assert log["torque_applied"][50].tolist() == [3.850561349611377]


def places_to_try(sample):
    """Every byte around the start of each chunk and index and at both ends, and a stride elsewhere."""
    with sample.open("rb") as file:
        chunks = SeekingReader(file).get_summary().chunk_indexes
    size = sample.stat().st_size
    starts = [0, size - 30]
    for chunk in chunks:
        starts += [chunk.chunk_start_offset, chunk.chunk_start_offset + chunk.chunk_length]
    near = {start + step for start in starts for step in range(-2, 64)}
    return sorted((near | set(range(0, size, 101))) & set(range(size))), chunks


def test_a_log_cut_at_any_byte_gives_all_its_whole_chunks(sample, tmp_path):
    data, whole, cut = sample.read_bytes(), table_of(sample), tmp_path / "cut.mcap"
    places, chunks = places_to_try(sample)
    for size in places:
        cut.write_bytes(data[:size])
        if size < chunks[0].chunk_start_offset:
            with pytest.raises(ValueError, match=r"empty|cut off before its first cycle"):
                hil.Log(cut)
            continue
        end_ns = max(
            (c.message_end_time for c in chunks if c.chunk_start_offset + c.chunk_length <= size), default=0
        )
        n_cycles = np.sum(np.rint(1e9 * hil.Log(sample)["time_s"]) <= end_ns)
        assert table_of(cut).tobytes() == whole[:n_cycles].tobytes()
        assert hil.Log(cut).condition == "cut off"


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_changed_byte_is_an_error_or_changes_nothing(sample, tmp_path, is_finished):
    places, chunks = places_to_try(sample)
    data = sample.read_bytes()[
        : None if is_finished else chunks[-1].chunk_start_offset + chunks[-1].chunk_length
    ]
    original, whole, path, errors = hil.Log(sample), table_of(sample), tmp_path / "damaged.mcap", []
    for place in (place for place in places if place < len(data)):
        damaged = bytearray(data)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            found = table_of(path)
        except ValueError as error:
            errors.append(str(error))
            continue
        assert found.tobytes() == whole.tobytes(), place
        assert (hil.Log(path).signals, hil.Log(path).about) == (original.signals, original.about)
    assert len(errors) > 300
    assert all(error.startswith(f"{path}: it ") for error in errors)


def test_a_missing_chunk_is_noticed_and_salvage_keeps_the_rest(arm_run, tmp_path):
    data, path = arm_run.path.read_bytes(), tmp_path / "damaged.mcap"
    with arm_run.path.open("rb") as file:
        start, end = (
            chunk.chunk_start_offset for chunk in SeekingReader(file).get_summary().chunk_indexes[2:4]
        )
    rest = np.delete(arm_run.rows.table, slice(2 * 192, 3 * 192), axis=0)
    for middle in (b"", data[start : end - 9000] + bytes(9000), bytes(end - start)):
        path.write_bytes(data[:start] + middle + data[end:])
        with pytest.raises(ValueError, match=f"damaged at byte {start:,}.*--salvage"):
            table_of(path)
        np.testing.assert_array_equal(table_of(path, salvage=True), rest)
        assert hil.Log(path, salvage=True).condition == "salvaged"


def test_sigkill_costs_less_than_the_last_second(tmp_path):
    script = """if True:
        import hil, os, signal
        with hil.Robot("arm", fast=True, log="killed.mcap") as robot:
            robot.arm()
            robot.perform(2.3)
            robot.session.recorder.catch_up()
            print(robot.time_s, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert ended.returncode == -signal.SIGKILL
    times_s = hil.Log(tmp_path / "killed.mcap")["time_s"]
    assert float(ended.stdout) - times_s[-1] <= 0.4
    np.testing.assert_allclose(np.diff(times_s), 1 / 480, atol=1e-8)


def test_a_full_disk_ends_the_log_and_counts_what_is_lost(arm_run, tmp_path):
    rows, path = arm_run.rows, tmp_path / "full.mcap"
    writer = LogWriter(path, rows.signals, 480, 0, {})
    writer(rows.where(slice(500)))
    with Path("/dev/full").open("wb") as full:
        os.dup2(full.fileno(), writer.fileno())
    writer(rows.where(slice(500, None)))
    writer.close()
    assert writer.error.strerror == "No space left on device"
    assert hil.Log(path).n_cycles == rows.n_cycles - writer.n_lost == 384


def test_other_peoples_files_are_neither_read_nor_overwritten(arm_run, tmp_path):
    bag, notes = tmp_path / "bag.mcap", tmp_path / "notes.mcap"
    notes.write_text("my notes")
    with bag.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.finish()
    for path, message in ((bag, "not written by lwpr-hil"), (notes, "not an MCAP log")):
        with pytest.raises(ValueError, match=message):
            hil.Log(path)
        with pytest.raises(FileExistsError):
            LogWriter(path, arm_run.rows.signals, 480, 0, {})


def test_a_later_format_asks_for_an_upgrade(edited):
    with pytest.raises(ValueError, match="format 2; upgrade"):
        hil.Log(edited(lambda rows, about: about.update(format=2)))


def test_a_listener_that_fails_costs_no_cycle_and_is_heard_of(tmp_path):
    def broken(rows):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        hil.run_task(hil.load_rig("arm"), 9, fast=True, log=tmp_path / "log.mcap", listeners=[broken])
    log = hil.Log(tmp_path / "log.mcap")
    assert log.condition == "complete"
    assert log.n_cycles == round(log["time_s"][-1] * 480)
    assert (log["fault"][-1], log["drive_active"][-1].any()) == (Fault.LISTENER_FAILED, False)
