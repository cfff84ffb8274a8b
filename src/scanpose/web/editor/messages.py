"""What several of the editor's routes take."""

from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field

from scanpose.labelling.editing.session import EditingSession

LARGEST_LABELS = 64 << 20  # bytes

Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
Point2 = tuple[Metres, Metres]
Point3 = tuple[Metres, Metres, Metres]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


async def _session(request: Request, x_site: Annotated[str | None, Header()] = None) -> EditingSession:
    session: EditingSession = request.app.state.editing
    if x_site not in (None, session.key):
        problem = "Another site is now open at this address. Reload the page to edit that one."
        raise HTTPException(410, problem)
    return session


Session = Annotated[EditingSession, Depends(_session)]
