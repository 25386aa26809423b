import pytest

import funtree as ft


@pytest.fixture
def explore(tab, tmp_path):
    """Opens a page, which must then run without an error and fetch nothing."""
    file, errors, requests = tmp_path / "explorer.html", [], set()
    listeners = {"pageerror": lambda e: errors.append(e), "request": lambda r: requests.add(r.url)}
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(subject, width=1400, **options):
        file.write_text(ft.to_html(subject, **options), encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(file.as_uri())
        tab.wait_for_selector(".node")
        return tab

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
    assert requests == {file.as_uri()}
