"""The page's server, to be asked as the page asks it."""

import csv
import io
import time

from fastapi.testclient import TestClient

from tellwhy.apps.review.app import create_app
from tellwhy.apps.review.review import Review
from tests.review.runs import decision


class Page:
    def __init__(self, run_file, name=None):
        self.review = Review(run_file, name)
        self.review.home.mkdir(parents=True, exist_ok=True)
        self.client = TestClient(create_app(self.review, "secret"), "http://127.0.0.1:8642")
        self.client.get("/?token=secret")

    def get(self, path, **query):
        response = self.client.get(f"/api/{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, status=200, **body):
        response = self.client.post(f"/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def answer(self, row, *labels, **keys):
        keys = {"seen": row["version"], "random": True, **keys}
        return self.post("answer", key=row["key"], labels=labels, **keys)

    def label(self, count, truth=decision):
        row = self.get("next")
        for _ in range(count):
            row = self.answer(row, truth(row["cells"]))["next"]

    def job(self, path, **body):
        self.post(path, **body)
        while (job := self.get("state")["job"])["state"] == "running":
            time.sleep(0.05)
        return job

    def train(self):
        assert self.job("train")["error"] is None
        return self.get("results")

    def download(self):
        assert self.job("export", format="csv")["error"] is None
        return list(csv.DictReader(io.StringIO(self.client.get("/api/download").text)))

    def preview(self, text, before=None, **keys):
        return self.post("explanation/preview", before=before, after={"text": text, **keys})
