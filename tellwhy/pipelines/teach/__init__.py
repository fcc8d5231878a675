"""Getting answers for rows of the pool from an LLM."""

from tellwhy.pipelines.teach.asking import teach

__all__ = ["teach"]
