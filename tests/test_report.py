import shutil

import pandas as pd
import pytest
import rasterio
from helpers import QUICK, cruisemap, small_study, write_study
from playwright.sync_api import sync_playwright

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("workflow")]


@pytest.fixture
def open_report():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    trouble = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on(
            "request",
            lambda request: request.url.startswith(("data:", "blob:", "file:")) or trouble.append(request.url),
        )

        def load(study):
            page.goto((study / "results/report.html").as_uri())
            page.wait_for_function("!document.querySelector('.viewer:not(.ready)')")
            return page

        yield load
    assert not trouble


def test_the_map_tells_the_geotiffs_values(example, open_report):
    page = open_report(example)
    viewer = page.locator("[data-analysis=biomass]")
    viewer.locator(".layer").select_option(label="Expected error")
    shown = viewer.locator(".plot").evaluate("plot => plot.data[0].z[200][200]")
    viewer.locator(".nsewdrag").click(force=True)
    viewer.locator(".readout tr").first.wait_for()
    readout = dict(row.split("\t") for row in viewer.locator(".readout tr").all_inner_texts())
    place = [tuple(map(float, readout["Position"].split(",")))]
    for title, name in (("Prediction", "prediction"), ("Expected error", "error")):
        with rasterio.open(example / f"results/biomass/maps/{name}.tif") as raster:
            assert float(readout[title]) == pytest.approx(next(raster.sample(place))[0], rel=6e-4)
            assert (shown == pytest.approx(raster.read(1)[200, 200], rel=1e-4)) == (name == "error")
    viewer.locator(".station").select_option(label="S007")
    assert "S007" in viewer.locator(".readout").inner_text()
    assert (example / "results/report.html").stat().st_size < 10e6
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")


def test_names_stay_text(tmp_path, open_report):
    names = ["<b>x</b>", "$x_1$", "=1+1", "$\\frac{$ </script>"]
    analysis = {
        "kind": "classes",
        "title": names[0],
        "response": {"column": "kind"},
        "predictors": ["environment"],
        **QUICK | {"explain": True},
    }
    settings = small_study(
        tmp_path,
        tables={"environment": "data/environment.csv"},
        title=names[3],
        analyses={"kinds": analysis},
        figures={"dpi": 50, "formats": ["svg", "pdf"]},
    )
    environment, samples = (pd.read_csv(tmp_path / f"data/{name}.csv") for name in ("environment", "samples"))
    environment.set_axis(["sample", *names], axis=1).to_csv(tmp_path / "data/environment.csv", index=False)
    samples.assign(kind=pd.qcut(samples["depth"], 4, names), station=names[3] + samples["station"]).to_csv(
        tmp_path / "data/samples.csv", index=False
    )
    cruisemap("run", write_study(tmp_path, settings))
    page = open_report(tmp_path)
    assert page.title() == names[3] and sorted(page.locator(".key span").all_inner_texts()) == sorted(names)
    assert page.locator("b", has_text="x").all_inner_texts()[0].startswith(names[0])
    assert "<!-- $x_1$ -->" in (tmp_path / "results/kinds/figures/importance.svg").read_text()
    assert not any(
        ",=1+1" in (text := path.read_text()) or "\n=" in text for path in (tmp_path / "results").rglob("*.csv")
    )
