"""`check`, and drafts that are written back. All texts are invented."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
import typer

import cohjax
from cohjax.cli.app import app
from cohjax.cli.terminal import with_flags

REPEAT = "The storm reached the coast at dawn."
PAGE = f"# Storm\n\n{REPEAT} It sank two boats. {REPEAT}\n"
CASES = Path(__file__).parents[1].joinpath("text/cases.jsonl").read_bytes().splitlines()


def test_check_is_a_linter_that_needs_no_options(run):
    Path("docs").mkdir()
    Path("docs/README.md").write_text(PAGE)
    Path("docs/empty.md").write_text("# To do\n")
    Path("docs/logo.png").write_bytes(b"\x89PNG\0")
    assert f"docs/README.md:3:{len(REPEAT) + 21}: repeat: This repeats" in run("check docs").stdout
    page, empty = run("check docs --json --fail-under 0.5", 1).records
    first = page["findings"][0]
    assert (page["id"], first["kind"], first["sentence"]) == ("README.md", "repeat", 2)
    assert PAGE[first["start"] : first["end"]] == REPEAT
    assert (empty["id"], empty["findings"]) == ("empty.md", [])
    Path("docs/README.md").write_text("<!-- cohjax: off -->\n" + PAGE)
    assert "repeat" not in run("check docs --fail-under 0.5").stdout


@pytest.mark.parametrize(("command", "status"), [("score", 1), ("check", 0)])
def test_each_row_has_a_result_in_its_place(run, command, status):
    Path("t.csv").write_text("id,text\na,\nb,The engine quit. The pilot landed.\nc,Yes.\nd, \n")
    rows = list(csv.DictReader(io.StringIO(run(f"{command} t.csv -m m --csv", status).stdout)))
    assert [bool(row["coherence"]) for row in rows] == [False, True, False, False]
    assert [bool(row["reason"]) for row in rows] == [True, False, True, True]
    assert [row["id"] for row in rows] == list("abcd")
    assert "line 5" in rows[3]["reason"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_draft_is_written_back_as_it_was_read(run, encoding):
    data = "# Café\r\n\r\nThe café shut.\r\n\r\nThe pilot left.".encode(encoding)
    Path("d.md").write_bytes(data)
    result = run(f"order d.md -m m --encoding {encoding} -o out.md")
    assert Path("out.md").read_bytes() == data
    assert "Moved nothing" in result.stderr and "nothing better" not in result.stderr
    assert run(f"order d.md -m m --encoding {encoding} --diff").stdout == ""
    run(f"insert d.md 'The fête ended.' -m m --encoding {encoding} -o out.md")
    written = Path("out.md").read_bytes().decode(encoding)
    assert re.sub(r"The fête ended\. | The fête ended\.", "", written, count=1) != written
    assert re.sub(r"The fête ended\. | The fête ended\.", "", written) == data.decode(encoding)


def test_diff_shows_the_change(run):
    Path("d.md").write_text("# Log\n\nIt rained. It froze.")
    assert run("order d.md -m m --first 2 --diff").stdout.splitlines()[3:] == [
        " # Log",
        " ",
        "-It rained. It froze.",
        "\\ No newline at end of file",
        "+It froze. It rained.",
        "\\ No newline at end of file",
    ]


def test_one_paragraph_is_a_draft_only_in_markdown(run):
    for name in ("p.md", "p.txt"):
        Path(name).write_text("It rained. It froze.\n")
        assert ("Moved nothing" in run(f"order {name} -m m").stderr) == (name == "p.md")


@pytest.mark.parametrize(
    "case", [c for c in map(json.loads, CASES) if "keeps" in c], ids=lambda case: case["file"]
)
def test_what_must_stay_whole_does(run, case):
    Path(case["file"]).write_bytes(case["content"].encode())
    for options in ("", "--rearrange", "--first -1", "--last 1"):
        line = f"order {case['file']} -m m -o out {options}"
        if run(line, None).exit_code:
            assert "pin" in run(line, 1).stderr
        else:
            written = Path("out").read_bytes().decode()
            assert [piece for piece in case["keeps"] if piece not in written] == []


def test_every_argument_that_an_error_names_is_a_flag(run):
    commands = typer.main.get_command(app).commands.values()
    flags = {name for c in commands for p in c.params for name in (*p.opts, *p.secondary_opts)}
    sources = "".join(path.read_text() for path in Path(cohjax.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'`[a-z_]+=(?:True|False|"\w*"|)`', sources)) - {"`syntax=False`"}
    assert len(named) > 8
    assert {with_flags(argument).split()[0] for argument in named} <= flags
    Path("t.jsonl").write_text('{"body": "It rained."}')
    assert "with --text-column" in run("score t.jsonl -m m", 1).stderr


def test_help_shows_no_python_types(run):
    for name in ["", *typer.main.get_command(app).commands]:
        assert not re.search(r"<(str|int|float|bool|path|list)", run(f"{name} --help").stdout)


def test_grid_warns_of_another_language(run):
    Path("de.txt").write_text("Der Pilot ist auf dem Feld gelandet, und das Flugzeug ist kaputt.")
    assert "not look like English" in run("grid de.txt").stderr


def test_an_empty_cell_of_a_lone_column_keeps_its_row(run):
    # This is how pandas and the csv module write it. A blank line is no row.
    Path("t.csv").write_text('text\r\n""\r\nIt rained. It froze.\r\n\r\n""\r\nYes.\r\n')
    records = run("score t.csv -m m --json", 1).records
    assert [record["coherence"] is not None for record in records] == [False, True, False, False]
    assert records[3]["id"] == "t.csv:4"


def test_a_page_may_have_a_colon_in_its_name(run):
    Path("Part 1: Rain.md").write_text("# To do\n")
    result = run("check 'Part 1: Rain.md' -m m")
    assert result.stdout == "Part 1: Rain.md: no score. It has no sentences.\n"


def test_order_passes_a_page_without_prose_through_unchanged(run):
    page = "# To do\r\n\r\n```\r\nmake\r\n```\r\n"
    Path("docs").mkdir()
    Path("docs/a.md").write_bytes(page.encode())
    Path("docs/b.md").write_text("# Log\n\nThe engine quit. The pilot landed.\n")
    assert [r["id"] for r in run("order docs -m m --json").records] == ["a.md", "b.md"]
    assert run("order docs/a.md -m m --diff").stdout == ""
    run("order docs/a.md -m m -o out.md")
    assert Path("out.md").read_bytes() == page.encode()


def test_order_keeps_the_row_of_an_empty_text_among_those_that_it_refuses(run):
    texts = {"a": "", "b": "Yes.", "c": "It rained. It froze.", "d": "", "e": "No."}
    Path("t.csv").write_text("id,text\n" + "".join(f"{k},{v}\n" for k, v in texts.items()))
    records = run("order t.csv -m m --first 2 --json", 1).records
    assert [(r["id"], r["order"]) for r in records] == [("a", []), ("c", [1, 0]), ("d", [])]
    header, *rows = run("order t.csv -m m --top 2 --csv", 1).stdout.splitlines()
    assert header == '"id","order","text","improves","confidence","best","warnings"'
    assert len(rows) == len(texts)


def test_order_keeps_an_empty_page_of_a_folder_whatever_its_name(run):
    Path("docs").mkdir()
    pages = {"Part 1: Rain.md": "# To do\n", "b.md": "It rained. It froze.\n", "c.md": ""}
    for name, page in pages.items():
        Path("docs", name).write_text(page)
    assert [record["id"] for record in run("order docs -m m --json").records] == list(pages)
