"""The one FastAPI app. Each page adds its own routes to it."""

import mimetypes
from collections.abc import Sequence

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware

from scanpose.runtime.errors import ScanposeError
from scanpose.web.guard import SameOriginOnly

LARGEST_BODY = 1 << 20
"""in bytes, unless a route states its own"""


def create_app(hosts: Sequence[str] = ("127.0.0.1", "localhost")) -> FastAPI:
    """Only requests for `hosts` are answered, so a domain that is pointed at this machine gets nothing."""
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(title="scanpose", openapi_url=None, max_body_size=LARGEST_BODY)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    app.add_middleware(SameOriginOnly)
    app.add_exception_handler(ScanposeError, _explain)
    app.add_exception_handler(OSError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    """Every refusal has one sentence in `detail`."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, ScanposeError) else 500)
