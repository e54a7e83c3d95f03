"""Results for the terminal. A user's words go in only as `Text`, which has no markup.

Warnings are left to the caller, so that the command can send them to standard error.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from textwrap import indent

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from cohjax.render.strings import inert, one_line, percent
from cohjax.render.views import (
    ROLE_KEY,
    Block,
    ExplanationView,
    InsertionView,
    Line,
    TopicView,
    grid_rows,
)

_ROLE_STYLES = {"S": "bold blue", "O": "green", "X": "magenta", "-": "dim"}
_MARKDOWN_STYLES = {"code": "cyan", "em": "italic", "link": "underline", "strong": "bold"}
_NAME_WIDTH = 20


def explanation(view: ExplanationView) -> RenderableType:
    """The verdict, findings and moves, then the text, its weakest transitions and its grid."""
    coherence = "" if view.coherence is None else f"Coherence {view.coherence:.2f}. "
    parts: list[RenderableType] = [_verdict(coherence + view.verdict, view.warnings)]
    for note in view.notes:
        place = f"  Sentence {note.sentence + 1}, {note.kind}: "
        parts.append(Text.assemble((place, "yellow"), one_line(note.message)))
    for index, evidence in view.moves:
        parts.append(Text.assemble("  ", (view.lines[index].advice, "yellow"), f" ({evidence})."))
    rows = grid_rows(view.columns, least=2)
    parts += _title("Text"), _marked_text(view, rows)
    if len(view.sections) > 1:
        table = _columns(Column(no_wrap=True), Column(overflow="fold"))
        for title, value in view.sections:
            table.add_row(f"{value:.2f}", _plain(title or "The opening"))
        parts += _title("Sections"), table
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
    for index, blocks in enumerate(view.blocks):
        _add_blocks(text, blocks if view.follows_blocks else ())
        if index == best:
            text.add_row("+", _plain(view.sentence, "bold green"))
        _add_blocks(text, () if view.follows_blocks else blocks)
        if index < len(view.lines):
            text.add_row(str(index + 1), _sentence(view.lines[index]))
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
        _add_blocks(table, view.blocks[index])
        if line.follows_weakly and not line.note:
            table.add_row("", Text("-- weak transition --", "red"))
        number = Text(str(index + 1), "bold yellow" if line.advice or line.note else "dim")
        table.add_row(number, _sentence(line, recurring))
        if note := line.note:
            table.add_row("", _plain(f"^ {note.kind}: {note.message} {note.entities}", "yellow"))
        if topic := line.topic:
            label = f"topic {topic.number}, usually {topic.stage}: {', '.join(topic.words[:4])}"
            table.add_row("", _plain(f"[{label}]", "dim"))
        if line.advice:
            table.add_row("", Text(f"^ {line.advice}.", "yellow"))
    _add_blocks(table, view.blocks[-1])
    return table


def _sentence(line: Line, recurring: Container[str] = ()) -> Text:
    sentence = Text("| " * line.is_quoted + (f"{line.marker} " if line.marker else ""))
    for text, entity, role, style in line.pieces:
        styles = [*map(_MARKDOWN_STYLES.__getitem__, style.split()), _ROLE_STYLES.get(role, "")]
        sentence.append(one_line(text), " ".join([*styles, "underline" * (entity in recurring)]))
    return sentence


def _add_blocks(table: Table, blocks: Iterable[Block]) -> None:
    for block in blocks:
        if block.kind == "heading":
            table.add_row("", _plain(block.text, "bold underline" if block.level == 1 else "bold"))
        elif block.kind == "table":
            header = (Column(_plain(cell), overflow="fold") for cell in block.rows[0])
            cells = Table(*header, box=box.SIMPLE_HEAD, show_edge=False)
            for row in block.rows[1:]:
                cells.add_row(*map(_plain, row))
            table.add_row("", cells)
        else:
            style = "cyan" if block.kind == "code" else "dim"
            table.add_row("", Text(indent(inert(block.text), "    "), style))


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
