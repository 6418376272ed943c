"""A public app on the loopback address, called by plain HTTP. Every path and address named here is the test's own."""

import io
import os
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from benchmarks.serving import Visitor, results_in
from cbir.web.handlers import PAGES
from eval import evaluate, load_dataset
from retrieval import Index


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def cats(photos, prefix):
    return {f"{prefix}{file.name}": file.read_bytes() for file in (photos / "cat").iterdir()}


@pytest.fixture(scope="module")
def client(public_app):
    api = Client(public_app.url, verbose=False, analytics_enabled=False)
    yield api
    api.close()


@pytest.fixture
def listener():
    """An address on this machine, and the requests that reached it."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/cat.jpg", heard
        server.shutdown()


def test_the_api_searches_and_evaluates(client, photos):
    index, outsider = Index.build(photos, "pud@mr1"), photos.parent / "private.jpg"
    assert client.predict("cat/01.jpg", api_name="/search") == [hit._asdict() for hit in index.search_id("cat/01.jpg")]
    found = client.predict(handle_file(outsider), "photos", "pud@mr1", 3, api_name="/search")
    assert found == [hit._asdict() for hit in index.search(outsider, 3)]
    expected = evaluate(load_dataset(photos), ["pud", "hsv"], "map,p@5").table.to_dict("records")
    assert client.predict(["pud", "hsv"], metrics="map,p@5", api_name="/evaluate") == expected


def test_the_api_takes_no_path_and_no_model(client, photos):
    with pytest.raises(AppError, match="has no image"):
        client.predict(str(photos.parent / "private.jpg"), api_name="/search")
    with pytest.raises(AppError, match="Unknown collection"):
        client.predict(["pud"], str(photos.parent), api_name="/evaluate")
    with pytest.raises(AppError, match="does not load the model"):
        client.predict("cat/01.jpg", config="dinov2", api_name="/search")


def test_no_handler_takes_a_forged_file(visitor, photos, listener):
    address, heard = listener
    handlers = visitor.get("config").json()["dependencies"]
    assert [handler["api_name"] for handler in handlers] == ["search", "evaluate"]
    uploaded = visitor.post("gradio_api/upload", files={"files": ("a.jpg", b"x")}).json()[0]
    private = photos.parent / "private.jpg"
    for path in (str(private), f"{Path(uploaded).parent}/{os.path.relpath(private, Path(uploaded).parent)}", address):
        forged = {"path": path, "url": address, "meta": {"_type": "gradio.FileData"}}
        for handler in handlers:
            body = {"data": [forged] * len(handler["inputs"]), "fn_index": handler["id"], "session_hash": "a"}
            name = handler["api_name"]
            for route in ("queue/join", f"call/{name}", f"call/v2/{name}", f"run/{name}", f"api/{name}"):
                assert visitor.post(f"gradio_api/{route}", json=body).status_code == 403
        assert {visitor.call(name, forged).status_code for name in ("show", "act")} == {403}
    assert not heard


def test_no_route_serves_a_file_by_its_path(visitor, photos, listener):
    address, heard = listener
    uploaded = visitor.post("gradio_api/upload", files={"files": ("a.txt", b"top secret")}).json()[0]
    secret = photos.parent / "private.txt"
    climb = "..%2F" * 12 + str(secret).lstrip("/").replace("/", "%2F")
    for target in (secret, uploaded, address, climb):
        for route in ("gradio_api/file=", "gradio_api/file/", "gradio_api/proxy=", "lab/static/", "lab/image/large/"):
            response = visitor.get(f"{route}{target}")
            assert response.is_client_error and "top secret" not in response.text
    assert not heard


@pytest.mark.parametrize("tab", PAGES)
def test_no_field_of_a_view_opens_a_path(visitor, photos, tab):
    ours = {f"lab/image/small/{digest}?dataset=photos" for digest in load_dataset(photos).collection.digests}
    for field in ("dataset", "query", "upload", "why", "right", "config"):
        for path in (photos.parent, photos.parent / "private.jpg", "../private.jpg"):
            html = visitor.show(**{"tab": tab, "embedding": "pca", "query": "cat/01.jpg", field: path})
            assert set(re.findall(r'src="(lab/image/[^"]*)"', html.replace("/large/", "/small/"))) <= ours
            assert html.count('<option value="photos"') == 1 and "(your upload)" not in html
    assert str(photos) not in visitor.show(tab=tab, embedding="pca")


def test_paths_downloads_and_large_work_are_refused(visitor, photos):
    assert "does not open paths" in visitor.act("open", path=str(photos.parent))["error"]
    assert "does not download" in visitor.act("download", name="ucid")["error"]
    assert "does not sweep more than 64" in visitor.act("sweep", preset="simple")["error"]
    assert "does not load the model" in visitor.act("sweep", descriptors="resnet50")["error"]
    assert "Unknown ranker" in visitor.act("sweep", descriptors="pud", rankers="mr1:k=3")["error"]
    for config in ("pud+dinov2", "gauss-scd/bow60000", "rnd-cedd:patches=9000", "sift/vlad512", "+".join(["pud"] * 9)):
        assert "This app is public" in visitor.show(config=config)
    assert visitor.call("show", {"view": "x" * 2_000_000}).status_code == 413


def test_a_private_app_does_not_answer_through_a_proxy(app):
    for headers in ({"host": "lab.invalid"}, {"x-forwarded-for": "127.0.0.2"}):
        response = httpx.get(app.url, headers=headers, trust_env=False)
        assert response.status_code == 403 and "--public" in response.text


def test_uploads_and_their_results_are_private_and_are_deleted(visitor, public_app, photos):
    shared = Path(os.environ["CBIR_CACHE"])
    stored = set(shared.glob("results/*/*"))
    files = cats(photos, "wrapper/a/") | {
        f"wrapper/b/{n}.jpg": (photos.parent / "private.jpg").read_bytes() for n in "12"
    }
    view = visitor.upload("upload-collection", {"files/my-trip.zip": zipped(files | {"__MACOSX/._a": b"x"})})["view"]
    assert (
        "hsv"
        in visitor.show(visitor.act("sweep", view, descriptors="hsv")["view"], tab="leaderboard").split("tbody")[1]
    )
    assert "my-trip: " in visitor.show(view, tab="leaderboard")
    name, thumbnail = results_in(visitor.show(view, query="wrapper/b/1.jpg"))[0]
    assert name == "wrapper/b/2.jpg" and Image.open(io.BytesIO(visitor.get(thumbnail).content)).size == (320, 240)
    query = visitor.upload("upload-query", {"query/mine.jpg": files["wrapper/b/1.jpg"]})["view"]
    assert "mine.jpg" in visitor.show(query)
    with Visitor(public_app.url) as other:
        assert "wrapper/" not in other.show(view) and "my-trip" not in other.show(tab="collections")
        assert "mine.jpg" not in other.show(query)
        assert other.get(thumbnail).status_code == 404
        assert other.get("lab/export", params={"dataset": "my-trip"}).status_code == 400
    assert set(shared.glob("results/*/*")) == stored
    (folder,) = shared.glob(f"uploads/*/{visitor.cookies['cbir_visitor']}")
    assert list(folder.glob("cache/results/*/*"))
    visitor.act("forget")
    assert not folder.exists() and visitor.get(thumbnail).status_code == 404


def test_bad_uploads_get_their_cause_and_cost_nothing(visitor, photos, tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    huge = (tmp_path / "huge.png").read_bytes()
    for action, files, cause in (
        ("upload-collection", {"files/a.zip": zipped({"../out.jpg": b"x"})}, "leads outside"),
        ("upload-collection", {"files/a.zip": zipped({f"{n}.jpg": b"" for n in range(3001)})}, "limit of 3,000 files"),
        ("upload-collection", {"files/a.zip": zipped(cats(photos, ""))[:5000]}, "damaged"),
        ("upload-collection", {"folder/a/../../../out.jpg": b"x"}, "cannot be the name"),
        ("upload-collection", {}, "No file arrived"),
        ("upload-query", {"query/huge.png": huge}, "limit is 64 megapixels"),
        ("upload-query", {"query/notes.jpg": b"words"}, "Cannot read notes.jpg: not an image"),
    ):
        assert cause in visitor.upload(action, files)["error"]
    assert "Delete my uploads" not in visitor.show(tab="collections")
    view = visitor.upload("upload-collection", cats(photos, "files/") | {"files/huge.png": huge})["view"]
    assert "limit is 64 megapixels" in visitor.show(view, tab="collections")
    view = visitor.upload("upload-collection", {"labels/l.csv": b"image,label\n01.jpg,a\n99.jpg,a\n"}, view)["view"]
    problem = visitor.show(view, tab="collections").split('class="problem"')[1]
    assert "ine 3" in problem and "99.jpg" in problem and os.environ["CBIR_CACHE"] not in problem


def test_a_sweep_holds_up_no_search(visitor, public_app):
    axes = {"samplers": ["sift", "surf"], "encoders": ["bow512", "bow2048"], "rankers": ["l1", "mr1", "mr2", "chi2"]}
    assert "error" not in visitor.act("sweep", descriptors=["scd", "cld", "ehd", "cedd"], **axes)
    with Visitor(public_app.url) as other:
        assert len(results_in(other.show(config="pud:beta1=0.3@l2"))) == 10
    assert "busy" in visitor.act("sweep", descriptors="pud")["error"]  # so the first was running all along
    assert "cancelled" in visitor.show(visitor.act("cancel", "tab=leaderboard", job="sweep")["view"])
