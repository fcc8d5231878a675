"""Asking an OpenAI-style server for a JSON object."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import openai

from tellwhy.config.common import Teacher
from tellwhy.errors import TellwhyError

KEY_VARIABLE = "OPENAI_API_KEY"

Messages = list[dict[str, str]]

_MAX_TOKENS = 1024
_MAX_TOKENS_WITH_REASONING = 8192
_RETRIES = 6  # about half a minute of backing off, unless the server says how long to wait
# In seconds. A server on a CPU queues requests, and one that is given up on is paid for again.
_TIMEOUT = openai.Timeout(3600, connect=10)
_SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be an ordinary word
_LONGEST_CAUSE = 300
# Servers have no common code for these faults, so they are known by the error's words.
_FAULTS_OF_A_MESSAGE = {
    "too long": r"context[ _](length|size|window)|too (long|large)",
    "refused": r"content[ _](filter|policy|management)|invalid_prompt",
}


class Unusable(Exception):
    """A reply came, but it holds no answer. The message says why, in a few words."""


class Rejected(Unusable):
    """The server turned the messages down without running the model, so nothing was paid."""


class Chat:
    """A connection to a teacher. Several threads may ask at once."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise TellwhyError(f"{KEY_VARIABLE} holds a character that no key has. Copy it again.")
        self._client = openai.OpenAI(
            base_url=teacher.url,
            api_key=self._key or "none",  # the client wants one, though a local server does not
            timeout=_TIMEOUT,
            # Rows go only to the host that the user was told of.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._options: Mapping[str, Any] = {"temperature": 0, "max_tokens": _MAX_TOKENS}
        self._takes_schema = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(self, messages: Messages, properties: Mapping[str, Any]) -> dict[str, Any]:
        """The reply's object. `properties` gives the JSON Schema of each of its keys."""
        choices = getattr(self._complete(messages, properties), "choices", None)
        if not isinstance(choices, list):
            raise TellwhyError(
                f"{self._teacher.host} did not reply with a chat completion. Check teacher.url, "
                "which usually ends in /v1."
            )
        message = choices[0].message if choices else None
        if not message or message.refusal or choices[0].finish_reason == "content_filter":
            raise Unusable("refused")
        if choices[0].finish_reason == "length":
            raise Unusable("cut off")
        return _last_object(self._redacted(str(message.content)))

    def _complete(self, messages: Any, properties: Mapping[str, Any]) -> object:
        """An option that the server refuses by name is left out, from then on."""
        options = dict(self._options)
        if self._takes_schema:
            options["response_format"] = _response_format(properties)
        while True:
            try:
                completion = self._client.chat.completions.create(
                    model=self._teacher.model, messages=messages, **options
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not _drop_refused_option(options, error.message):
                    raise self._explained(error) from None
            except openai.APIError as error:
                raise self._explained(error) from None
            except ValueError:  # a body that claims to be JSON, and is not
                return None
            else:
                self._takes_schema = options.pop("response_format", None) is not None
                self._options = options
                self._client.max_retries = _RETRIES  # it is the right server, so worth waiting for
                return completion

    def _explained(self, error: openai.APIError) -> Exception:
        host = self._teacher.host
        if not isinstance(error, openai.APIStatusError):
            return TellwhyError(
                f"Cannot reach the teacher at {host}: {self._cause(error.__cause__ or error)}. "
                "Check teacher.url, and that the server is running."
            )
        status = error.status_code
        if status == 401:  # its message is not shown, as it often quotes a part of the key
            fault = f"refused the key in {KEY_VARIABLE}" if self._key else "needs a key"
            return TellwhyError(f"The teacher at {host} {fault} (HTTP 401). Set {KEY_VARIABLE}.")
        for reason, pattern in _FAULTS_OF_A_MESSAGE.items():
            if status in (400, 413, 422) and re.search(pattern, error.message, re.IGNORECASE):
                return Rejected(reason)
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        if status == 403:
            advice = f"Check {KEY_VARIABLE}, and that it may use '{self._teacher.model}'."
        elif status == 429 or status >= 500:
            advice = "Run the same command again to go on."
        else:
            advice = (
                f"Check teacher.model, '{self._teacher.model}', and teacher.url, "
                "which usually ends in /v1."
            )
        cause = self._cause(said or error.response.reason_phrase)
        return TellwhyError(f"The teacher at {host} answered HTTP {status}: {cause}. {advice}")

    def _cause(self, said: object) -> str:
        return " ".join(self._redacted(str(said)).split())[:_LONGEST_CAUSE].rstrip(".")

    def _redacted(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _response_format(properties: Mapping[str, Any]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }


def _drop_refused_option(options: dict[str, Any], complaint: str) -> bool:
    """Takes out the option that the complaint names, and says whether there was one."""
    complaint = re.sub(r"(?i)json[ _]schema|structured output", "response_format", complaint)
    refused = next((name for name in options if name in complaint), None)
    if refused == "max_tokens":  # reasoning models know it by another name
        options["max_completion_tokens"] = _MAX_TOKENS_WITH_REASONING
    return refused is not None and options.pop(refused) is not None


def _last_object(reply: str) -> dict[str, Any]:
    """Without a schema, a model may think aloud first, or put its object in a code fence."""
    found, end = None, 0
    while (start := reply.find("{", end)) >= 0:
        end = start + 1
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder(strict=False).raw_decode(reply, start)
    if found is None:
        raise Unusable("not JSON")
    return found
