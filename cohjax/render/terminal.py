"""Results for the terminal. A user's words go in only as `Text`, which has no markup.

Warnings are left to the caller, so that the command can send them to standard error.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from cohjax.render.strings import one_line, percent
from cohjax.render.views import ROLE_KEY, ExplanationView, InsertionView, TopicView, grid_rows

_ROLE_STYLES = {"S": "bold blue", "O": "green", "X": "magenta", "-": "dim"}
_NAME_WIDTH = 20


def explanation(view: ExplanationView) -> RenderableType:
    """The verdict and the moves, then the text, its weakest transitions and its grid."""
    coherence = "" if view.coherence is None else f"Coherence {view.coherence:.2f}. "
    parts: list[RenderableType] = [_verdict(coherence + view.verdict, view.warnings)]
    for index, _, evidence in view.moves:
        parts.append(Text.assemble("  ", (view.lines[index].advice, "yellow"), f" ({evidence})."))
    rows = grid_rows(view.columns, least=2)
    parts += _title("Text"), _marked_text(view, rows)
    if view.weakest:
        table = _columns(Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"))
        for after, strength, weak, summary in view.weakest:
            label = Text(f"{'weak' if weak else 'holds'}, {strength:.2f}", "red" if weak else "dim")
            table.add_row(f"{after} to {after + 1}", label, _plain(summary))
        parts += _title("Weakest transitions"), table
    if rows:
        parts += _title("Entities that recur", ROLE_KEY), _GridBlocks(rows, len(view.lines))
    return Group(*parts)


def insertion(view: InsertionView) -> RenderableType:
    """The likely places, then the text with the sentence in the best one."""
    places = _columns(Column(justify="right"), Column())
    for name, probability in view.places.values():
        places.add_row(percent(probability), name)
    best = next(iter(view.places))
    text = _columns(Column(justify="right", style="dim"), Column(overflow="fold"))
    for index, headings in enumerate(view.headings):
        _add_headings(text, headings if index == 0 else ())
        if index == best:
            text.add_row("+", _plain(view.sentence, "bold green"))
        _add_headings(text, headings if index else ())
        if index < len(view.sentences):
            text.add_row(str(index + 1), _plain(view.sentences[index]))
    verdict = _verdict(f"The sentence fits best {view.places[best][0]}.", view.warnings)
    return Group(verdict, places, _title("Text"), text)


def topics(views: Iterable[TopicView]) -> RenderableType:
    """A row for each topic."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in ("Topic", "Position", "Size"):
        table.add_column(name, justify="right")
    table.add_column("Words", overflow="fold")
    table.add_column("Next", overflow="fold")
    for number, words, position, _, size, successors in views:
        figures = str(number), f"{position:.2f}", f"{size:,}"
        table.add_row(*figures, _plain(", ".join(words)), successors)
    return table


def _marked_text(view: ExplanationView, recurring: dict[str, str]) -> Table:
    table = _columns(Column(justify="right"), Column(overflow="fold"))
    for index, line in enumerate(view.lines):
        if line.starts_paragraph:
            table.add_row()
        _add_headings(table, view.headings[index])
        if line.follows_weakly:
            table.add_row("", Text("-- weak transition --", "red"))
        sentence = Text()
        for text, entity, role in line.pieces:
            style = _ROLE_STYLES.get(role, "")
            sentence.append(one_line(text), f"{style} underline" if entity in recurring else style)
        table.add_row(Text(str(index + 1), "bold yellow" if line.advice else "dim"), sentence)
        if topic := line.topic:
            label = f"topic {topic.number}, usually {topic.stage}: {', '.join(topic.words[:4])}"
            table.add_row("", _plain(f"[{label}]", "dim"))
        if line.advice:
            table.add_row("", Text(f"^ {line.advice}.", "yellow"))
    _add_headings(table, view.headings[-1])
    return table


def _add_headings(table: Table, headings: Iterable[str]) -> None:
    for heading in headings:
        table.add_row("", _plain(heading, "bold"))


@dataclass(frozen=True)
class _GridBlocks:
    """A grid with an entity a row, cut into as many blocks of sentences as the width needs."""

    rows: dict[str, str]
    count: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        names = {entity: _plain(entity) for entity in self.rows}
        margin = min(_NAME_WIDTH, max(name.cell_len for name in names.values()))
        for name in names.values():
            name.truncate(margin, overflow="ellipsis", pad=True)
        cell = len(str(self.count)) + 1
        width = max(1, (options.max_width - margin - 2) // cell)
        for first in range(0, self.count, width):
            block = range(first, min(first + width, self.count))
            yield Text(" " * (margin + 2) + "".join(f"{i + 1:>{cell}}" for i in block), "dim")
            for entity, roles in self.rows.items():
                if any(roles[i] != "-" for i in block):
                    cells = ((f"{roles[i]:>{cell}}", _ROLE_STYLES[roles[i]]) for i in block)
                    yield Text.assemble("  ", names[entity], *cells)


def _verdict(text: str, warnings: tuple[str, ...]) -> Text:
    caution = " Do not rely on this: see the warnings." if warnings else ""
    return Text.assemble((text, "bold"), (caution, "red"))


def _plain(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def _title(title: str, note: str = "") -> Text:
    return Text.assemble("\n", (title, "bold"), (f" ({note})" if note else "", "dim"))


def _columns(*columns: Column) -> Table:
    return Table(*columns, box=None, show_header=False, padding=(0, 0, 0, 2))
