"""A router in a web service. Run it with `ROUTER=folder uvicorn examples.app:app`."""

import os

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

import kdc
from kdc.answers import Route

app = FastAPI()
router = kdc.load(os.environ["ROUTER"])


class Request(BaseModel):
    text: str
    enabled: list[str] = []
    history: list[str] = []


@app.post("/route")
def route(request: Request) -> Route:  # Without `async`, FastAPI calls it from a pool of threads.
    try:
        return router.route(request.text, request.enabled, request.history)
    except kdc.KdcError as error:
        raise HTTPException(422, str(error)) from error
