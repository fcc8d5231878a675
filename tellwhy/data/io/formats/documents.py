"""One text a file, as in a folder of emails with a subfolder for each label."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import chunked
from tellwhy.data.io.formats.text import TextFile, long_cell_problem, open_text
from tellwhy.data.io.locating import InputFile
from tellwhy.data.io.rejects import Rejects


class DocumentsReader:
    def __init__(self, files: Sequence[InputFile], encoding: str | None, rejects: Rejects) -> None:
        self._texts = []
        for file in files:
            text = open_text(file, encoding)
            if len(content := _content(text)) > limits.MAX_CELL_LENGTH:
                rejects.add(text.name, 1, *long_cell_problem(), content)
            else:
                self._texts.append(text)
        self.schema = pa.schema(dict.fromkeys(["file", "folder", "text"], pa.string()))
        self.num_rows = len(self._texts)

    def batches(self, rows: int) -> Iterator[pa.Table]:
        for texts in chunked(self._texts, rows):
            columns = [
                [text.name for text in texts],
                [PurePosixPath(text.file.path).parent.name for text in texts],
                [_content(text).strip() for text in texts],
            ]
            yield pa.table(columns, schema=self.schema)


def _content(text: TextFile) -> str:
    return text.read(limits.MAX_CELL_LENGTH + 2)  # past the limit, even without its byte order mark
