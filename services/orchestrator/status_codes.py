"""Turns the orchestrator's errors into gRPC status codes."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from gateway.common.errors import GatewayError

Context = grpc.aio.ServicerContext[Any, Any]


@asynccontextmanager
async def status_codes(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except GatewayError as error:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
    except (sqlite3.OperationalError, OSError) as error:
        await context.abort(grpc.StatusCode.UNAVAILABLE, f"Cannot store it ({error}). Is the disk full?")
