"""Serves a page that shows why a reader answered as it did.

python -m explorer --data_file=dev-v1.1.json
"""

import contextlib
import ipaddress
import logging
import os
import socket

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples
from models import cli, storage
from models.recipes import MODELS

FLAGS = flags.FLAGS
THREADS = 8


def define_flags() -> None:
    flags.DEFINE_string("reader", "bidaf", "A bundled name or a folder that training wrote.")
    flags.DEFINE_list("compare", [], "More readers to offer beside it. The bundled ones are always offered.")
    flags.DEFINE_string("data_file", None, "Questions with their answers, from which a gallery is drawn.")
    flags.DEFINE_string("host", "127.0.0.1", "The address to listen on. The page has no log-in.")
    flags.DEFINE_integer("port", 8000, "The port to listen on; 0 takes a free one.", 0, 65535)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(f"cannot listen on {host}:{port} ({why}): give another --port or --host") from error


def main() -> None:
    names = [FLAGS.reader, *FLAGS.compare]
    for name in names:
        storage.read_settings(storage.find(name))
    examples = list(read_examples(FLAGS.data_file)) if FLAGS.data_file else []
    listener = listen(FLAGS.host, FLAGS.port)
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if ":" in address else address

    cli.start_tensorflow()
    import waitress

    from explorer.app import REQUEST_BYTES, create_app
    from explorer.gallery import Gallery
    from explorer.readers import Readers

    readers = Readers([*names, *MODELS])
    hosts = ["localhost", host] if ipaddress.ip_address(address).is_loopback else None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with contextlib.closing(Gallery(readers.get(FLAGS.reader), examples)) as gallery:
        app = create_app(readers, gallery, hosts)
        print(f"The explorer is at http://{host}:{port}/ (Ctrl+C stops it)", flush=True)
        waitress.serve(app, sockets=[listener], threads=THREADS, max_request_body_size=64 * REQUEST_BYTES)


if __name__ == "__main__":
    define_flags()
    cli.run(main)
