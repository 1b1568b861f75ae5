# pyright: reportPrivateImportUsage=false
"""The Solara app. Each open page has an `Explorer` of its own, and `page.html` draws its view."""

from collections.abc import Callable
from typing import Any

import solara

from . import server
from .view import Explorer


@solara.component_vue("page.html", vuetify=False)
def Board(view: dict[str, Any], event_act: Callable[[dict[str, Any]], None]) -> None: ...


@solara.component
def Page() -> None:
    address = solara.use_router().search or ""
    explorer = solara.use_memo(lambda: Explorer(server.opening[0], address), [])
    view, set_view = solara.use_state(solara.use_memo(explorer.view, []))
    solara.Title("trustsim explorer")
    Board(view=view, event_act=lambda event: set_view(explorer.handle(event)))


@solara.component
def Layout(children: list[Any]) -> None:
    solara.Div(children=children)
