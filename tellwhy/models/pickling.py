"""Sending a dataclass to a worker without the models that it has loaded."""

from typing import Any


class FieldsOnly:
    """Only the dataclass's fields are pickled. Its cached properties are computed again."""

    __dataclass_fields__: Any

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
