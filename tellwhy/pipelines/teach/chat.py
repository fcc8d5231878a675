"""Asking an OpenAI-style server for a JSON object."""

import json
import logging
import os
import re
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import openai

from tellwhy.config.common import Teacher
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"

Messages = list[dict[str, str]]

_MAX_TOKENS, _MAX_TOKENS_TO_THINK = 1024, 8192
_LIMITS = ("max_tokens", "max_completion_tokens")
# The client backs off for about 7 seconds and 80 seconds, unless the server says how long to wait.
_RETRIES, _RETRIES_FOR_A_QUOTA = 4, 14
# In seconds. A server on a CPU queues requests, and one that is given up on is paid for again.
_TIMEOUT = openai.Timeout(3600, connect=10)
_SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be an ordinary word
_LONGEST_CAUSE = 300
_GO_ON = "Run the same command again to go on."
# Servers have no common code for these faults, so they are known by the error's words.
_FAULTS_OF_A_ROW = {
    "too long": r"context[ _](length|size|window)|too (long|large)",
    "refused": r"content[ _](filter|policy|management)|invalid_prompt|moderation|flagged",
    "not JSON": r"json_validate_failed",
}
# Some servers put the opening tag into the prompt, and a reply that stops early has no closing one.
_THINKING = re.compile(r"(?is)\A.*(</think(ing)?>|\[/think\])|(<think(ing)?>|\[think\]).*")


class Unusable(Exception):
    """The teacher has no answer for these messages. The message says why, in a few words."""


class Fault(TellwhyError):
    """A request failed in a way that may pass, or may be this one request's alone."""


class Unreachable(Fault):
    """No server answered."""


class Chat:
    """A connection to a teacher. Several threads may ask at once."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise TellwhyError(f"{KEY_VARIABLE} holds a character that no key has. Copy it again.")
        self._is_private = teacher.is_on_this_machine or teacher.url.startswith("https:")
        if self._key and not self._is_private:
            logger.warning("%s is not sent to %s, over plain HTTP.", KEY_VARIABLE, teacher.host)
        self._client = openai.OpenAI(
            base_url=teacher.url,
            # The client wants a key, though a local server does not.
            api_key=(self._is_private and self._key) or "none",
            timeout=_TIMEOUT,
            # Rows go only to the host that the user was told of.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not teacher.is_on_this_machine
            ),
        )
        self._refused: frozenset[str] = frozenset()  # our options that the server does not take
        self._limit = _MAX_TOKENS
        self._counting = threading.Lock()
        self.tokens: Counter[str] = Counter()  # by the keys of a reply's `usage`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def ask(self, messages: Messages, properties: Mapping[str, Any]) -> dict[str, Any]:
        """The reply's object. `properties` gives the JSON Schema of each of its keys."""
        choice = self._choice(messages, properties, limit := self._limit)
        is_ours = self._teacher.options.keys().isdisjoint(_LIMITS)
        if choice.get("finish_reason") == "length" and is_ours and limit < _MAX_TOKENS_TO_THINK:
            choice = self._choice(messages, properties, _MAX_TOKENS_TO_THINK)
            if choice.get("finish_reason") != "length":  # it thinks first, and so will for all rows
                self._limit = _MAX_TOKENS_TO_THINK
        message, ending = choice.get("message"), choice.get("finish_reason")
        if not isinstance(message, dict) or message.get("refusal") or ending == "content_filter":
            raise Unusable("refused")
        if ending == "length":
            raise Unusable("cut off")
        return _last_object(self._redacted(_THINKING.sub("", _text_of(message.get("content")))))

    def _choice(
        self, messages: Messages, properties: Mapping[str, Any], limit: int
    ) -> dict[str, Any]:
        reply = self._complete(messages, properties, limit)
        if isinstance(usage := reply.get("usage"), dict):
            with self._counting:
                self.tokens.update({key: n for key, n in usage.items() if isinstance(n, int)})
        choices = reply.get("choices")
        choice: object = next(iter(choices), {}) if isinstance(choices, list) else None
        if not isinstance(choice, dict) and not reply.get("error"):
            raise TellwhyError(
                f"{self._teacher.host} did not reply with a chat completion. Check teacher.url, "
                "which usually ends in /v1."
            )
        choice = choice if isinstance(choice, dict) else {}
        error = reply.get("error") or choice.get("error")
        if error or choice.get("finish_reason") == "error":  # a router's way to pass a fault on
            raise _fault_of_a_row(str(error)) or Fault(
                f"The teacher at {self._teacher.host} failed: "
                f"{self._cause(_message_in(error) or 'it gave no cause')}. {_GO_ON}"
            )
        self._client.max_retries = _RETRIES  # it is the right server, so worth waiting for
        return choice

    def _options(self, properties: Mapping[str, Any], limit: int) -> dict[str, Any]:
        """Ours, but for those that the server has refused or the user has set."""
        own = {"temperature": 0, "response_format": _response_format(properties)}
        if self._teacher.options.keys().isdisjoint(_LIMITS):
            is_renamed = "max_tokens" in self._refused  # reasoning models know it by another name
            own |= {_LIMITS[is_renamed]: _MAX_TOKENS_TO_THINK if is_renamed else limit}
        left_out = self._refused.union(self._teacher.options)
        return {name: value for name, value in own.items() if name not in left_out}

    def _complete(self, messages: Any, properties: Mapping[str, Any], limit: int) -> dict[str, Any]:
        """An option of ours that the server refuses by name is left out, from then on."""
        client, options = self._client, self._options(properties, limit)
        users = {name: value for name, value in self._teacher.options.items() if value is not None}
        refused: set[str] = set()
        while True:
            try:
                reply = client.chat.completions.with_raw_response.create(
                    model=self._teacher.model, messages=messages, extra_body=options | users
                ).http_response.json()
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                name, of_the_row = _named(options, error.message), _fault_of_a_row(error.message)
                if not name or (of_the_row and name not in _LIMITS):
                    raise self._explained(error) from None
                del options[name]
                if not of_the_row:  # else this one row leaves less room than the limit asks for
                    refused.add(name)
                    if name == "max_tokens":
                        options["max_completion_tokens"] = _MAX_TOKENS_TO_THINK
            except openai.RateLimitError as error:
                if client is not self._client or error.code == "insufficient_quota":
                    raise self._explained(error) from None
                client = client.with_options(max_retries=_RETRIES_FOR_A_QUOTA)
            except openai.APIError as error:
                raise self._explained(error) from None
            except ValueError:  # a body that is not JSON
                return {}
            else:
                self._refused |= refused
                return reply if isinstance(reply, dict) else {}

    def _explained(self, error: openai.APIError) -> Exception:
        host = self._teacher.host
        if not isinstance(error, openai.APIStatusError):
            return Unreachable(
                f"Cannot reach the teacher at {host}: {self._cause(error.__cause__ or error)}. "
                "Check teacher.url, and that the server is running."
            )
        status = error.status_code
        if status == 401:  # its message is not shown, as it often quotes a part of the key
            if not self._is_private:
                return TellwhyError(
                    f"The teacher at {host} needs a key (HTTP 401), and none is sent to another "
                    "machine over plain HTTP. Use https://, or a tunnel to 127.0.0.1."
                )
            fault = f"refused the key in {KEY_VARIABLE}" if self._key else "needs a key"
            return TellwhyError(f"The teacher at {host} {fault} (HTTP 401). Set {KEY_VARIABLE}.")
        if status in (400, 403, 413, 422) and (of_the_row := _fault_of_a_row(str(error.body))):
            return of_the_row
        if status == 403:
            advice = f"Check {KEY_VARIABLE}, and that it may use '{self._teacher.model}'."
        elif status in (402, 408, 429) or status >= 500:
            advice = _GO_ON
        else:
            advice = (
                f"Check teacher.model, '{self._teacher.model}', "
                f"{'teacher.options, ' * bool(self._teacher.options)}"
                "and teacher.url, which usually ends in /v1."
            )
        cause = self._cause(_message_in(error.body) or error.response.reason_phrase)
        is_of_every_row = status < 400 or status in (402, 404, 405, 429)
        return (TellwhyError if is_of_every_row else Fault)(
            f"The teacher at {host} answered HTTP {status}: {cause}. {advice}"
        )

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


def _named(options: Mapping[str, Any], complaint: str) -> str | None:
    complaint = re.sub(r"(?i)json[ _]schema|structured output", "response_format", complaint)
    return next((name for name in options if name in complaint), None)


def _fault_of_a_row(complaint: str) -> Unusable | None:
    found = (why for why, words in _FAULTS_OF_A_ROW.items() if re.search(f"(?i){words}", complaint))
    return next(map(Unusable, found), None)


def _message_in(error: object) -> object:
    return error.get("message", error) if isinstance(error, dict) else error


def _text_of(content: object) -> str:
    """It may come as a list of parts, some of which are thinking."""
    if not isinstance(content, list):
        return str(content)
    texts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
    return "".join(str(part.get("text")) for part in texts)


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
