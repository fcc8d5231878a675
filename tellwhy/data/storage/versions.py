"""Changing a small file only if nobody else has, as a lease on a folder needs.

S3 checks the condition itself. Elsewhere the file is read, compared and then written.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tellwhy.data.storage.places import Place

_LOST = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class _ConditionFailed(Exception):
    """The file is absent, or is not the version that was expected."""


def is_conditional(place: Place) -> bool:
    """Whether comparing and writing are one step."""
    return place.scheme.startswith("s3://")


def read_versioned(place: Place) -> tuple[bytes, str] | None:
    """The file's content and version, or None if there is no such file."""
    with suppress(_ConditionFailed, FileNotFoundError):
        if not is_conditional(place):
            return (content := place.read()), hashlib.sha256(content).hexdigest()
        with _s3(place) as (client, key):
            found = client.get_object(**key)
            return found["Body"].read(), found["ETag"]
    return None


def write_if(place: Place, content: bytes, version: str | None) -> str | None:
    """Replaces `version`, or with None creates the file. Gives the new version, if it wrote."""
    with suppress(_ConditionFailed):
        if is_conditional(place):
            condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
            with suppress(NotImplementedError), _s3(place) as (client, key):
                return client.put_object(Body=content, **key, **condition)["ETag"]
        if _version(place) == version:
            place.write(content)
            written = read_versioned(place)
            return written[1] if written and written[0] == content else None
    return None


def remove_if(place: Place, version: str) -> bool:
    # Many stores that speak S3 ignore the condition on a delete, so it is compared here as well.
    if _version(place) != version:
        return False
    with suppress(_ConditionFailed):
        if is_conditional(place):
            with suppress(NotImplementedError), _s3(place) as (client, key):
                client.delete_object(IfMatch=version, **key)
                return True
        place.remove()
        return True
    return False


def _version(place: Place) -> str | None:
    found = read_versioned(place)
    return found[1] if found else None


@contextmanager
def _s3(place: Place) -> Iterator[tuple[Any, dict[str, str]]]:
    """boto3's client and the file's key. Arrow's own client can send no condition."""
    from botocore.exceptions import BotoCoreError, ClientError

    bucket, _, key = place.path.partition("/")
    try:
        client = _client(f"{place.scheme}{bucket}{place.options}", place.filesystem.region)
        yield client, {"Bucket": bucket, "Key": key}
    except ClientError as error:
        code = error.response["Error"]["Code"]
        if code in _LOST:
            raise _ConditionFailed from None
        raise (NotImplementedError if code == "NotImplemented" else OSError)(str(error)) from None
    except BotoCoreError as error:
        raise OSError(str(error)) from None


@cache
def _client(bucket: str, region: str) -> Any:
    """With the credentials and options that Arrow takes from the same URI."""
    import boto3
    from botocore.config import Config

    uri = urlsplit(bucket)
    options = dict(parse_qsl(uri.query))
    endpoint = options.get("endpoint_override")
    if endpoint and "://" not in endpoint:
        endpoint = f"{options.get('scheme', 'https')}://{endpoint}"
    verifies = options.get("tls_verify_certificates", "true").lower() not in ("false", "0")
    return boto3.Session().client(
        "s3",
        region_name=region or None,
        endpoint_url=endpoint,
        aws_access_key_id=uri.username and unquote(uri.username),
        aws_secret_access_key=uri.password and unquote(uri.password),
        verify=verifies and options.get("tls_ca_file_path"),
        # Google's S3 endpoint refuses the optional checksums.
        config=Config(
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        ),
    )
