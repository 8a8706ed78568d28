from pathlib import Path

import pytest
from PIL import Image

TABLE = "bag,x,label\na,1,1\nb,5,0\n"
OUTPUTS = {"--predictions": "out.jsonl", "--save": "out.model", "--plot": "out.png"}


@pytest.fixture(autouse=True)
def _table(command):
    Path("a.csv").write_text(TABLE)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "slip",
    [
        "--predictions b.csv",  # as the shell expands `--predictions *.csv`
        "--predictions old.model",
        "--predictions feed.jsonl",
        "--load old.model --predictions old.model",
        "--config s.toml --save s.toml",
        "--save old.jsonl",
        "--plot map.png",
    ],
)
def test_a_slip_destroys_nothing(command, slip):
    assert command("evaluate a.csv --save old.model --predictions old.jsonl")[0] == 0
    Path("b.csv").write_text(TABLE)
    Path("s.toml").write_text("threshold = 0.4")
    Path("feed.jsonl").write_text('{"id":1,"points":[[1]],"prediction":true,"probability":1}')
    Image.new("L", (4, 4)).save("map.png")
    before = contents()
    message, out, _ = command(f"evaluate a.csv {slip}")
    assert "so it is not overwritten" in message
    assert (out, contents()) == ("", before)


@pytest.mark.parametrize(
    ("flag", "name"), [*OUTPUTS.items(), ("--plot", "out.svg"), ("--plot", "out.pdf")]
)
def test_an_output_replaces_its_own_kind_and_keeps_its_mode(command, flag, name):
    assert command(f"evaluate a.csv {flag} {name}")[0] == 0
    (path := Path(name)).chmod(0o600)
    before = path.read_bytes()
    Path("a.csv").write_text(TABLE + "c,9,1\n")
    assert command(f"evaluate a.csv {flag} {name}")[0] == 0
    assert path.read_bytes() != before
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_run_that_fails_half_way_keeps_the_earlier_predictions(command):
    assert command("evaluate a.csv --predictions out.jsonl")[0] == 0
    Path("b.csv").write_text(TABLE + "c,oops,1\n")
    before = contents()
    assert "oops" in command("evaluate a.csv b.csv --predictions out.jsonl")[0]
    assert contents() == before
