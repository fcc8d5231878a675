"""Getting answers for rows of the pool: from an LLM, or from a person through a spreadsheet."""

from tellwhy.pipelines.teaching.asking import teach

__all__ = ["teach"]
