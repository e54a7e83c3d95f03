import io
import shutil
from dataclasses import replace

import pytest
from rich.console import Console

import cohjax
from cohjax.report.moves import Suggestion
from tests.invented import reports

MARKUP = '<script>document.title = "run"</script> <img src=x> [bold]&amp;[/red] {{ 7 * 7 }} :smile:'
TEXT = [*reports(1)[0], f"The pilot wrote {MARKUP} on the wing.", f"The {'x' * 150} broke."]


def shown(result, width=400):
    console = Console(file=io.StringIO(), width=width)
    console.print(result)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def explanation(aviation):
    """One with every feature, whatever the model thinks."""
    document = replace(aviation.parse(TEXT), id=MARKUP, source="draft.txt")
    real = aviation.explain(document)
    return replace(
        real,
        suggestions=[Suggestion(len(TEXT) - 2, 1, 9.0, 9.0)],
        transitions=[real.transitions[0]._replace(strength=0.1), *real.transitions[1:]],
        warnings=("It rains.",),
        findings=[cohjax.Finding("misplaced", len(TEXT) - 2, 1, 1, 0, 1, 0.9, MARKUP)],
    )


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_the_terminal_shows_every_part_and_leaves_markup_alone(explanation):
    output = shown(explanation)
    parts = [str(explanation.suggestions[0]), "weak transition", "see the warnings"]
    for part in [*TEXT, *parts, explanation.topics[0].words[0], explanation.weakest[0].summary]:
        assert part in output
    row = next(line.split() for line in output.splitlines() if line.startswith("  pilot "))
    assert "".join(row[1:]) == explanation.grid.columns()["pilot"]


def test_a_narrow_terminal_loses_nothing(explanation):
    lines = shown(explanation, width=30).splitlines()
    assert "x" * 150 in "".join(line.strip() for line in lines)
    cells = [cell for line in lines if line.startswith("  pilot ") for cell in line.split()[1:]]
    assert "".join(cells).replace("-", "") == explanation.grid.columns()["pilot"].replace("-", "")


def test_control_codes_reach_no_display(grid_model):
    odd = "The pilot\x1b[2J saw \x9bthe \u202efield."
    text = f"# A\x1b[2J heading\n\n{odd} {odd}"
    for result in (grid_model.explain(text), grid_model.insert(text, odd)):
        assert "heading" in shown(result)
        assert not {"\x1b", "\x9b", "\u202e"} & set(shown(result) + result._repr_html_())


def test_the_terminal_shows_insertions_and_topics(aviation):
    insertion = aviation.insert(TEXT[:3], TEXT[-2])
    rows = [line.split(maxsplit=1) for line in shown(insertion).splitlines()[-4:]]
    assert [text.strip() for _, text in rows] == insertion.sentences
    assert rows[insertion.position][0] == "+"
    topics = aviation.topics()
    output = shown(topics)
    assert all(", ".join(topic.words) in output for topic in topics)


CONTRAST = """elements => elements.filter(e => e.innerText.trim()).map(element => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    let behind = element;
    while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)")
        behind = behind.parentElement;
    const ratio = light(getComputedStyle(element).color)
        / light(getComputedStyle(behind).backgroundColor);
    return Math.max(ratio, 1 / ratio);
})"""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (320, "dark")])
def test_the_page_in_a_browser(browser, explanation, tmp_path, width, scheme):
    path = tmp_path / "page.html"
    path.write_text(explanation.to_html(), encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    assert requests == [path.as_uri()]
    assert page.locator("script, img").count() == 0
    assert page.title() == f"Coherence of {MARKUP}"
    assert page.locator(".sentence").all_inner_texts() == TEXT
    assert "It rains." in page.get_by_role("note").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert min(page.locator("body *").evaluate_all(CONTRAST)) >= 4.5
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")

    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="pilot"))
    cells = "".join(cell or "-" for cell in row.get_by_role("cell").all_inner_texts())
    assert cells == explanation.grid.columns()["pilot"]

    page.get_by_role("link", name=str(explanation.suggestions[0])).click()
    assert page.locator(":target .sentence").inner_text() == TEXT[-2]
    page.locator(":target mark", has_text="pilot").hover()
    outlined = page.locator("mark").evaluate_all(
        "marks => marks.filter(m => getComputedStyle(m).outlineStyle != 'none')"
        ".map(m => m.innerText)"
    )
    assert outlined == ["pilot"] * " ".join(TEXT).count("pilot")


def test_results_in_a_notebook(browser, aviation, explanation):
    document = explanation.document
    order = list(range(len(TEXT)))[::-1]
    results = [
        (explanation, MARKUP),
        (cohjax.Check(document, 0.2, explanation.findings), MARKUP),
        (cohjax.Ordering(document, order, 0, 0, False), MARKUP),
        (cohjax.Ordering(document, order, 1, 0, True, confidence=[0.25] * len(TEXT)), "25%"),
        (cohjax.Score(document, 0.75, -9.0), "0.75"),
        (cohjax.Score(document, None, -9.0, (MARKUP,)), MARKUP),
        (replace(explanation.grid, entities=(MARKUP, *explanation.grid.entities[1:])), MARKUP),
        (aviation.insert(TEXT[:3], TEXT[-2]), MARKUP),
        (aviation.topics(), ", ".join(explanation.topics[0].words)),
    ]
    page = browser.new_page()
    style = "element => JSON.stringify(getComputedStyle(element))"
    host = "<!DOCTYPE html><h1 class='note S line'>The notebook</h1>"
    page.set_content(host)
    before = page.locator("h1").evaluate(style)
    page.set_content(host + "".join(result._repr_html_() for result, _ in results))
    assert page.locator("h1").first.evaluate(style) == before
    assert page.locator("script, img").count() == 0
    for card, (_, expected) in zip(page.locator(".cohjax").all_inner_texts(), results, strict=True):
        assert expected in card


def test_markdown_is_shown_without_its_margins_and_heading_marks(grid_model, tmp_path):
    (tmp_path / "a.md").write_text(
        "---\nstatus: unsent\n---\n# Flight in C# #\n\nHistory\n=======\n\n"
        "> The pilot was\n> not hurt.\n\n**Findings**\n\nThe pilot left.\n"
    )
    [document] = cohjax.read(tmp_path / "a.md")
    explanation = grid_model.explain(document)
    for title in ("Flight in C#", "History", "Findings"):
        assert f'">{title}</p>' in explanation.to_html()
    for result in (explanation, grid_model.insert(document, "The pilot slept.")):
        assert "The pilot was not hurt." in shown(result)
        assert "unsent" not in shown(result)
        assert "&gt;" not in result._repr_html_()


def test_markdown_is_shown_as_markdown(grid_model):
    text = (
        "# Log\n\n1. Run **`it` now** from [here](https://example.com).\n\n"
        "```sh\nfirst <b>\n  second\n```\n\n| Key | Use |\n|---|---|\n| `a` | all |\n"
    )
    explanation = grid_model.explain(text, format="markdown")
    page, output = explanation.to_html(), shown(explanation)
    assert "<code>first &lt;b&gt;\n  second</code></pre>" in page
    assert "<td>a</td><td>all</td>" in page
    assert "<code><strong>it</strong></code>" in page and "<u>here</u>" in page
    assert "1. Run it now from here." in output
    assert ["second"] in [line.split() for line in output.splitlines()]
    assert not any(mark in page + output for mark in ("```", "**", "|---", "example.com"))
