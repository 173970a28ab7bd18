"""Lead JupyterLab's menu to our exporters: its server routes no format whose name has a hyphen."""

from jupyter_server.base.handlers import path_regex
from jupyter_server.nbconvert.handlers import NbconvertFileHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    route = url_path_join(server.base_url, "nbconvert", rf"(?P<format>sum21-\w+){path_regex}")
    server.web_app.add_handlers(".*$", [(route, NbconvertFileHandler)])
