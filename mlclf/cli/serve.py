"""`mlclf serve`: a saved model behind HTTP."""

import logging
import socket
from functools import partial
from typing import Annotated

from typer import Option

from mlclf.cli.app import command
from mlclf.cli.options import ModelFolder
from mlclf.errors import import_extra

log = logging.getLogger(__name__)

_SECONDS_TO_FINISH = 5  # after SIGTERM or Ctrl-C, so that a stalled client cannot keep us running
_SECONDS_TO_RESPOND = 60  # or a worker is taken for dead; its imports alone can outlast uvicorn's 5


@command
def serve(
    model: ModelFolder,
    host: Annotated[
        str, Option(help="0.0.0.0 lets in other machines, with no password.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    max_batch: Annotated[int, Option(min=1, help="The most texts in a request.")] = 1000,
    max_body: Annotated[int, Option(min=1, help="The most bytes in a request.")] = 2_000_000,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    workers: Annotated[int, Option(min=1, help="Processes, each with a copy of the model.")] = 1,
) -> None:
    """Answer /predict, /explain and /health over HTTP."""
    import_extra("fastapi", "serve")
    uvicorn = import_extra("uvicorn", "serve")
    from uvicorn.supervisors import Multiprocess

    from mlclf.serving import load_app

    load = partial(load_app, model, device, max_batch, max_body, workers)
    # Even with workers it is loaded here first: a bad model is one error, and kernels compile once.
    app = load()
    options = {"log_level": "warning", "timeout_graceful_shutdown": _SECONDS_TO_FINISH}
    # Our own socket makes a busy port a plain error, and tells which port 0 became.
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log.info(f"Serving {model} at http://{shown}:{listener.getsockname()[1]}")
        if workers == 1:
            uvicorn.Server(uvicorn.Config(app, **options)).run([listener])
        else:
            del app
            config = uvicorn.Config(
                load,
                factory=True,
                workers=workers,
                timeout_worker_healthcheck=_SECONDS_TO_RESPOND,
                **options,
            )
            Multiprocess(config, [listener]).run()
