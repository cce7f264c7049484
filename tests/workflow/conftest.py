import functools
import http.server
import tarfile
import threading

import pytest
import scipy.io
import scipy.sparse
from checkout import Checkout


def random_matrix(rows, cols, seed):
    return scipy.sparse.random(rows, cols, density=0.1, format="csr", random_state=seed)


class Collection(http.server.SimpleHTTPRequestHandler):
    """SuiteSparse's site in small; it breaks off a download while `server.cut_off` is set."""

    def copyfile(self, source, output):
        self.server.requests.append(self.path)
        output.write(source.read(100 if self.server.cut_off else -1))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    site = tmp_path_factory.mktemp("collection")
    scipy.io.mmwrite(site / "tiny.mtx", random_matrix(40, 40, seed=3))
    (site / "Test").mkdir()
    with tarfile.open(site / "Test/tiny.tar.gz", "w:gz") as archive:
        archive.add(site / "tiny.mtx", "tiny/tiny.mtx")
    handler = functools.partial(Collection, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.cut_off = [], False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fresh(tmp_path, collection):
    return checkout_with_matrices(tmp_path / "fresh", collection)


def checkout_with_matrices(root, collection):
    checkout = Checkout.create(root)
    mine = root / "my matrices"
    mine.mkdir()
    scipy.io.mmwrite(mine / "a b, v1.2 {x}.mtx", random_matrix(60, 35, seed=1))
    scipy.sparse.save_npz(mine / "uniform.npz", random_matrix(30, 80, seed=2))
    (mine / "README.md").write_text("These are my matrices.\n")
    address = f"http://127.0.0.1:{collection.server_port}"
    checkout.edit("config/config.yaml", "url: https://", f"url: {address} # ")
    checkout.edit(
        "config/config.yaml", "matrices: []", "matrices: [my matrices, suitesparse:Test/tiny]"
    )
    return checkout


@pytest.fixture(scope="session")
def finished(tmp_path_factory, collection):
    """A checkout in which the smoke study has run. To change anything, take `again`."""
    checkout = checkout_with_matrices(tmp_path_factory.mktemp("smoke") / "a checkout", collection)
    collection.requests.clear()
    # A binding in the user's shell must not narrow the jobs to one CPU, nor a secret be recorded.
    checkout.first_output = checkout.run(env={"OMP_PROC_BIND": "true", "API_TOKEN": "hunter2"})
    checkout.requests = list(collection.requests)
    return checkout


@pytest.fixture
def again(finished, tmp_path):
    return finished.copy(tmp_path / "again")
