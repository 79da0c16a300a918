from datetime import datetime, timedelta

import numpy as np
import pytest

from logic_vla.data.traces import read_trace
from logic_vla.errors import InputError

CLEAN = "time,x,note\n0,1.5,é\n0.1,-2.25,b\n0.2,1300,c\n"
X = [1.5, -2.25, 1300]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "trace.csv").write_bytes(text.encode(encoding))
        return read_trace(tmp_path / "trace.csv", ["x"], **options)

    return read


def stamped(stamps, values=None):
    return "time;x\n" + "".join(f"{t};{x}\n" for t, x in zip(stamps, values or range(len(stamps)), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ";").replace(".", ","),
        "Run 3, the long one\n\n" + CLEAN.replace("\n0.1", "\n\n,,\n# paused\n0.1") + ",,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"Time (s)", "X [m]"\n"0","1.5"\n"0.1","−2.25"\n"0.2","1,300.0"',
        "t,x\nms,m\n0,1.5\n100,-2.25\n200,1300\n",
        CLEAN.replace("note\n", "note\n-,-,-\n"),
        "time/ms,x\n0,1.5\n100,-2.25\n200,1300\n",
        "time,x\n# ms,°C\n0,1.5\n100,-2.25\n200,1300\n",
        "time (s) ,x (km/h)\ns,km/h\n0,1.5\n0.1,-2.25\n0.2,1300\n",
        "time x\nms V\n0 1.5\n100 -2.25\n200 1300\n",
        "time (days),x\n45000.5,1.5\n45000.500001157,-2.25\n45000.500002315,1300\n",
        "x,timestamp\n1300,0.2\n-2.25,0.1\n-2.25,0.1\n1.5,0\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, text):
    trace = read(text)
    assert (trace.signals["x"].tolist(), trace.period_s) == (X, 0.1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert read(CLEAN, encoding).signals["x"].tolist() == X


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S,%f+02:00",
        "%Y/%m/%d %H:%M:%S.%f UTC",
        "%d.%m.%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d %b %Y %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
@pytest.mark.parametrize(
    "start", [datetime(2026, 3, 14, 23, 59, 59, 800_000), datetime(2026, 3, 4, 11, 59, 59, 900_000)]
)
def test_dates_and_times_of_day_across_noon_and_midnight(read, spelling, start):
    if spelling.startswith("%M"):
        start -= timedelta(minutes=1)
    trace = read(stamped([(start + timedelta(seconds=step / 10)).strftime(spelling) for step in range(5)]))
    assert (trace.signals["x"].tolist(), trace.period_s) == ([0, 1, 2, 3, 4], 0.1)


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_unix_time_in_any_unit(read, per_second):
    trace = read(stamped([(17_700_000_000 + step) * per_second / 10 for step in range(9)]))
    assert (trace.samples, trace.period_s, trace.unknown) == (9, 0.1, 0)


@pytest.mark.parametrize("period_s", [0.1, 0.02, 1 / 30, 2])
@pytest.mark.parametrize("jitter", [0.01, 0.1, 0.2, 0.3, 0.4])
def test_jittered_stamps_snap_to_their_rate_and_gaps_are_unknown(read, period_s, jitter):
    rng = np.random.default_rng(0)
    kept = np.delete(np.arange(300), [50, *range(120, 140)])
    trace = read(stamped((7 + (kept + rng.uniform(-jitter, jitter, len(kept))) * period_s).tolist(), kept.tolist()))
    assert trace.period_s == pytest.approx(period_s) and trace.unknown == 21
    np.testing.assert_array_equal(trace.signals["x"][kept], kept)


@pytest.mark.parametrize("rows", [20, 301, 3000])
def test_a_stray_row_moves_no_other(read, rows):
    for stray in np.random.default_rng(0).integers((rows - 1) * 10, size=30) / 10:
        positions = sorted({*range(rows), float(stray)})
        trace = read(stamped([position / 10 for position in positions], positions))
        x = trace.signals["x"]
        assert (trace.period_s, trace.samples) == (0.1, rows) and trace.unknown <= 1
        assert np.all(np.isnan(x) | (x == np.arange(rows)))


def test_a_late_row_keeps_its_own_sample(read):
    trace = read(stamped([step / 10 + 0.07 * (step == 12) for step in range(30)]))
    assert trace.signals["x"].tolist() == list(range(30))


def test_a_longer_period_takes_every_nth_sample(read):
    trace = read(stamped([step / 100 for step in range(35)]), period_s=0.1)
    assert (trace.signals["x"].tolist(), trace.period_s) == ([0, 10, 20, 30], 0.1)


def test_a_column_of_dates_counts(read):
    trace = read("date,time,x\n2025-03-01,12:00:00,1\n2025-03-01,12:00:01,2\n2025-03-02,12:00:02,3\n")
    assert (trace.period_s, trace.samples) == (1, 86_403)


@pytest.mark.parametrize("text", ["x,y\n1,1\n,\n2,2\n", "x\n1\n\n2\n"])
def test_without_times_an_empty_row_is_in_doubt(read, text):
    with pytest.raises(InputError, match="line 3 is empty"):
        read(text, period_s=1)


def test_missing_values_are_unknown(read):
    assert read(stamped(range(5), [1, "", "NaN", "#N/A", 2])).unknown == 3


def test_a_file_without_times_needs_a_period(read):
    assert read("x\n1\n2\n", period_s=0.5).signals["x"].tolist() == [1, 2]
    with pytest.raises(InputError, match="--period"):
        read("x\n1\n2\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time,x\n", "no rows"),
        ("time,xx\n0,1\n", "no column 'x'. Did you mean 'xx'"),
        ("time,x,x\n0,1,2\n", "2 columns named 'x'"),
        ("time,x\n0,1\n0.1,fast\n", "line 3, column 'x': 'fast' is not a number"),
        ("time,x\n#DIV/0!,1\n0.1,2\n", "line 2, column 'time'"),
        ("time,x\n0,1,5\n", "3 values under 2 column names"),
        ("time;x\n0;1,234\n1;2,345\n", "--decimal"),
        ("time,x\n0,1\n0,2\n", "line 3.* repeats an earlier time"),
        ("time,x\n0,1\n0.001,1\n0.002,1\n1e9,1\n", "too long"),
        ("time,x\n04/03/2026 23:59:59,1\n05/03/2026 00:00:00,1\n", "line 3.* the day or the month first"),
        ("time,x\n59:59.8,1\n59:59.9,1\n00:00.0,2\n00:00.1,2\n", "line 4.* out of order"),
        ("time,x\n100,1\n100.1,1\n100.2,1\n0,2\n", "line 5.* out of order"),
        ("time,x\n45000.5,1\n45000.50001157,1\n", "seconds or a spreadsheet's days"),
        ('time,x,note\n0,1,\n1,1,"big" box\n', "line 3.* quotation marks"),
        ("time,x\n12:30,1\n12:31,1\n", "is not a time"),
    ],
)
def test_a_fault_or_a_doubt_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
