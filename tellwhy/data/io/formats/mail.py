"""An .eml file as one text: its subject, and then its body."""

import email
import email.policy
import io
from email.message import EmailMessage, MIMEPart

from tellwhy.data.io.decoding import find_encoding
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.plain_text import html_as_text

_HEADERS = ("from", "to", "subject", "content-type")


def read_mail(file: InputFile) -> str:
    """Attachments are left out. A file that cannot be read as a mail is taken as it is."""
    with file.open() as stream:
        content = stream.read().removeprefix(b"\xef\xbb\xbf")
    try:
        text = _subject_and_body(content)
    except (LookupError, ValueError, AttributeError, RecursionError):  # as malformed headers raise
        text = None
    if text is None:
        text = _decoded(content, None)
    return text.encode(errors="replace").decode()  # an encoding may give half of a character


def _subject_and_body(content: bytes) -> str | None:
    mail: EmailMessage = email.message_from_bytes(content, policy=email.policy.default)
    if not any(header in mail for header in _HEADERS):
        return None
    # A mail that was cut short may promise parts and have none.
    body = mail.get_body(("plain", "html")) if mail.is_multipart() else mail
    parts = str(mail.get("subject", "")), "" if body is None else _as_text(body)
    return "\n\n".join(filter(None, map(str.strip, parts)))


def _as_text(body: MIMEPart) -> str:
    content = body.get_payload(decode=True)
    if not isinstance(content, bytes) or body.get_content_maintype() not in ("text", "multipart"):
        return ""
    text = _decoded(content, body.get_content_charset())
    return html_as_text(text) if body.get_content_subtype() == "html" else text


def _decoded(content: bytes, charset: str | None) -> str:
    """Mailers often name no encoding, a wrong one, or one that does not exist."""
    try:
        text = content.decode(charset or "ascii")
    except (LookupError, ValueError):
        text = content.decode(find_encoding(io.BytesIO(content))[0], "replace")
    return text.replace("\r\n", "\n")
