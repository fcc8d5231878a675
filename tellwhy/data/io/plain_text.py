"""What a reader sees in a text: no markup, no quoted thread below a reply, and plain quotes."""

import re
from collections.abc import Callable
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_text

_HIDDEN_TAGS = frozenset({"script", "style", "title", "xml"})
_BLOCK_TAGS = frozenset(
    """address article aside blockquote body br caption center dd div dl dt figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p pre section table
    tbody td tfoot th thead tr ul""".split()  # noqa: SIM905
)
_INLINE_TAGS = frozenset(
    """a abbr b base big button cite code col colgroup del em font i iframe img input ins label
    link mark meta noscript picture s select small source span strike strong sub sup time tt u
    wbr""".split()  # noqa: SIM905
)
# Only HTML's own tags count, and Office's such as <o:p>: `<pat@example.org>` and `<3` are text.
_TAG = (
    rf"</?({'|'.join(sorted(_HIDDEN_TAGS | _BLOCK_TAGS | _INLINE_TAGS))}|[ovw]:[a-z]+)"
    r"(?:\s[^<>=]*=[^<>]*|\s*/?)>"
)
_MARKUP = rf"(?i){_TAG}|&(?:[a-z][a-z0-9]+|#[0-9]{{1,7}}|#x[0-9a-f]+);"
_OPENING = re.compile(rf"{_TAG}|<!--|<[!?](?:doctype|xml|\[if|\[endif)[^<>]*>|<", re.IGNORECASE)
_ENDLESS_NUMBER = re.compile(r"&(?=#[0-9]{9})")  # no character's, and Python may refuse to read it

# A line that could open a quoted thread: `> ...`, `On Monday, Pat wrote:` or `From: Pat`.
_THREAD = r"\n>|:\s*\n|\n[^\n:]+:.*\n[^\n:]+:"
# The reply parser takes quadratic time, so it is only shown this much of a text.
_REPLY_CHARACTERS, _REPLY_LINES = 20_000, 200
_FORWARDED = re.compile(r"(?i)forward|weitergeleitet|réexpédié|transféré|reenviado|doorgestuurd")

_HANDS_ON = re.compile(
    r"(?i)\b(fyi|fya|fwd?|forward(ed|ing)?|below|attached|pass(ing)? (this )?on|one for you"
    r"|over to you|(take|have) a look|look into|(deal|help) with (this|it)|handle"
    r"|pick (this|it) up|action)\b"
)
_FORWARDS_SUBJECT = re.compile(r"(?i)(fwd?|wg|tr|rv):")
_SIGNATURE = re.compile(r"(?i)\W*(sent (from|with|via)|get outlook for)\b.{0,40}")
_WORDS_OF_A_NOTE = 40
_THREADS_TRIED = 500
_TYPOGRAPHY = {
    "\u2018\u2019\u201a\u201b\u02bc": "'",
    "\u201c\u201d\u201e\u201f": '"',
    "\u00a0\u2007\u202f": " ",
    "\u00ad\u200b\u2060\ufeff": "",
}
_NOT_PLAIN = f"{_THREAD}|[{''.join(_TYPOGRAPHY)}]|{_MARKUP}"


def plain_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each cell as a reader sees it. Nulls stay null, and ordinary cells never reach Python."""
    texts = column if is_text(column.type) else column.cast(pa.string())
    texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
    return changed_where(texts, _NOT_PLAIN, _made_plain)


def has_markup(text: str) -> bool:
    return bool(re.search(_MARKUP, text))


def hides_text(texts: pa.Array) -> bool:
    """Whether any cell has markup or a quoted thread, which `plain_text` leaves out."""
    if pc.match_substring_regex(texts, _MARKUP).true_count:
        return True
    threads = pc.unique(texts.filter(pc.match_substring_regex(texts, _THREAD)))
    return any(_without_thread(text) != text for text in threads[:_THREADS_TRIED].to_pylist())


def html_as_text(markup: str) -> str:
    """The words of a page or a fragment, with a line for each block."""
    lowered = markup.lower()
    unclosed = {tag for tag in _HIDDEN_TAGS if f"</{tag}>" not in lowered}
    last_comment_end = markup.rfind("-->")

    def escaped(found: re.Match[str]) -> str:
        """The parser would take any `<` for a tag, and hide all that follows an unclosed one."""
        if found[0] == "<!--":
            is_literal = found.end() > last_comment_end
        elif found[0].startswith(("<!", "<?")):
            return ""
        else:
            is_literal = found[0] == "<" or found[1].lower() in unclosed
        return f"&lt;{found[0][1:]}" if is_literal else found[0]

    parser = _TextCollector()
    parser.feed(_OPENING.sub(escaped, _ENDLESS_NUMBER.sub("&amp;", markup)))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).splitlines())
    return "\n".join(filter(None, lines))


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_by: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HIDDEN_TAGS:
            self._hidden_by = self._hidden_by or tag
        elif tag in _BLOCK_TAGS:
            self.pieces.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = None
        elif tag in _BLOCK_TAGS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.pieces.append(data)


def _without_thread(text: str) -> str:
    """A reply without the messages that it quotes. A forwarded message is kept whole."""
    import quotequail

    start = "".join(text[:_REPLY_CHARACTERS].splitlines(keepends=True)[:_REPLY_LINES])
    parts = quotequail.unwrap(start.replace("\r\n", "\n")) or {}
    if not (reply := parts.get("text_top")):
        return text
    # `From: Leeds` above `To: York` opens no thread, and nor does `On Monday my landlord wrote:`.
    below = start.replace("\r\n", "\n").strip().removeprefix(reply).lstrip().split("\n", 4)
    is_quoted = any(line.startswith(">") for line in below)
    if not (is_quoted or {"from", "date"} <= parts.keys()) or _FORWARDED.search(below[0]):
        return text
    # Outlook heads a forward as it does a reply, so only the short note above it tells which.
    is_a_note = _HANDS_ON.search(reply) and len(reply.split()) <= _WORDS_OF_A_NOTE
    if (
        _SIGNATURE.fullmatch(reply)
        or _FORWARDS_SUBJECT.match(reply)
        or (is_a_note and not is_quoted)
    ):
        return text
    after = parts.get("text_bottom")
    return f"{reply}\n{after}{text[len(start) :]}" if after else reply


def _made_plain(texts: pa.Array) -> pa.Array:
    texts = changed_where(texts, _MARKUP, cell_by_cell(html_as_text))
    for characters, plain in _TYPOGRAPHY.items():
        texts = pc.replace_substring_regex(texts, f"[{characters}]", plain)
    return changed_where(texts, _THREAD, cell_by_cell(_without_thread))


def cell_by_cell(change: Callable[[str], str]) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: pa.array(map(change, texts.to_pylist()), texts.type)


def changed_where(
    texts: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]
) -> pa.Array:
    found = pc.match_substring_regex(texts, pattern)
    if not found.true_count:
        return texts
    found = found.fill_null(False)
    return pc.replace_with_mask(texts, found, change(texts.filter(found)))
