"""On a phone, in the dark, and to a screen reader."""

import pytest
from playwright.sync_api import expect

from fairexplain import api
from tests.browser.driving import see, visit

# Each text's colour and its ground, painted on a canvas so that translucent layers mix as they do on the screen.
FAINT_TEXTS = """() => {
    const paint = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
    const fill = (colour, alpha) => {
        Object.assign(paint, {fillStyle: colour, globalAlpha: alpha}).fillRect(0, 0, 1, 1);
        const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map(
            value => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    return [...document.querySelectorAll('.stApp *')].flatMap(element => {
        const text = [...element.childNodes].filter(node => node.nodeType === 3).map(node => node.data).join('').trim();
        const shown = element.checkVisibility({opacityProperty: true, visibilityProperty: true});
        if (!text || !shown || element.closest(':disabled, [disabled], [data-disabled], [aria-hidden=true]')) return [];
        if (element.closest('[data-testid=stSliderThumbValue]')) return [];  // it is drawn above its parent, not on it
        const layers = [];
        for (let each = element; each; each = each.parentElement) layers.unshift(getComputedStyle(each));
        let ground = fill('#fff', 1), alpha = 1;
        for (const layer of layers) ground = fill(layer.backgroundColor, alpha *= layer.opacity);
        const ink = fill(layers.at(-1)[element instanceof SVGElement ? 'fill' : 'color'], alpha);
        const contrast = Math.max(ink, ground) / Math.min(ink, ground);
        return contrast < 4.5 ? [`${text.slice(0, 30)}: ${contrast.toFixed(2)}`] : [];
    });
}"""
CUT_CELLS = """() => [...document.querySelectorAll('.fx-table td')]
    .filter(cell => cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1)
    .map(cell => cell.textContent)"""
COVERED_LABELS = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap(chart => {
    const bar = chart.querySelector('.modebar').getBoundingClientRect();
    const labels = [...chart.querySelectorAll('.annotation-text')];
    return labels.filter(label => label.getBoundingClientRect().top < bar.bottom).map(label => label.textContent);
})"""


def open_drawn(page, url, title):
    visit(page, url, title)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    see(page.locator(".main-svg .legend"))


def test_a_phone_in_the_dark(serve, page):
    server = serve()
    page.set_viewport_size({"width": 390, "height": 844})
    page.emulate_media(color_scheme="dark")
    open_drawn(page, f"{server.url}/compare?study=hate-race&table=True", "Compare")
    assert page.evaluate(CUT_CELLS) == []
    assert page.evaluate(COVERED_LABELS) == []
    assert page.evaluate(FAINT_TEXTS) == []
    see(page.get_by_role("table", name="by Model"))
    expect(page.locator("table:not([aria-label])")).to_have_count(0)

    open_drawn(page, f"{server.url}/curves?study=hate-race", "Curves")
    assert page.locator(".nsewdrag").first.bounding_box()["height"] > 250
    assert page.evaluate(FAINT_TEXTS) == []

    page.set_viewport_size({"width": 1400, "height": 1200})
    open_drawn(page, f"{server.url}/retrain?study=demo&models=vanilla", "Retrain")
    assert page.evaluate(FAINT_TEXTS) == []


def test_the_report_fits_a_phone_and_offers_no_upload(page, tmp_path):
    (tmp_path / "report.html").write_text(api.audit(study="demo").to_html(), encoding="utf-8")
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto((tmp_path / "report.html").as_uri())
    see(page.locator(".modebar-btn[data-title^=Download]"))
    expect(page.locator(".modebar-btn[data-title^=Share]")).to_have_count(0)
    assert page.evaluate(CUT_CELLS) == []


@pytest.mark.parametrize("study", ["dialect", "hate-race"])
def test_each_of_the_reports_first_two_pages_fits_a_sheet(page, tmp_path, study):
    (tmp_path / "report.html").write_text(api.audit(study=study).to_html(), encoding="utf-8")
    page.set_viewport_size({"width": 672, "height": 942})  # inside the margins: A4's width, and Letter's height
    page.emulate_media(media="print")
    page.goto((tmp_path / "report.html").as_uri())
    assert [sheet.bounding_box()["height"] <= 942 for sheet in page.locator(".fx-sheet").all()] == [True, True]
    page.evaluate("document.querySelector('#details').remove()")
    assert page.pdf(format="Letter").count(b"/Type /Page\n") == 2
